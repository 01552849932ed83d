"""No default, repeated key, cloned till or corrupt row invoices a sale twice."""

import os
import stat
import sys
from pathlib import Path

import pytest
from support import (
    build_arca_issuer,
    build_invoice,
    build_sunat_issuer,
    open_client,
    read_output,
    send_command,
    start_process,
    start_python,
)

from talonario import (
    Arca,
    ArcaSale,
    Keyring,
    NotAllowed,
    Resolution,
    Sandbox,
    Storage,
    SunatInvoice,
    SunatLine,
    Talonario,
    Wait,
)


def run_program(directory: Path, *arguments: str) -> str:
    with start_process(directory, sys.executable, "-m", "talonario", *arguments) as program:
        return read_output(program)


def execute_sql(directory: Path, sql: str) -> None:
    """Uses another process, since a second copy of SQLite in this one would release the journal's locks."""
    source = f"import sqlite3; db = sqlite3.connect('pos.db'); db.executescript({sql!r}); db.close()"
    with start_python(directory, source) as process:
        read_output(process)


def build_boleta(description: str) -> SunatInvoice:
    line = SunatLine(description=description, quantity=1, unit_price=10)
    return SunatInvoice(series="B001", prices_include_tax=True, lines=[line])


def test_issuer_without_tenant_uses_tenant_of_command_line(directory: Path, sandbox: Sandbox) -> None:
    run_program(directory, "init")
    settings = directory / "talonario.toml"
    settings.write_text(settings.read_text("utf-8").replace("http://127.0.0.1:8080", sandbox.url()), "utf-8")
    run_program(directory, "issue", "sale.json")
    with Talonario.open(directory / "journal.db", Keyring.from_file(directory / "keyring")) as client:
        arca = client.arca(build_arca_issuer(directory))
        assert arca.issue("sale-1042", arca.invoice("sale-1042")).replayed
    assert len(send_command(sandbox, "vouchers")) == 1


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
@pytest.mark.usefixtures("arca")
def test_new_journal_and_side_files_have_mode_600(directory: Path) -> None:
    assert [stat.S_IMODE(path.stat().st_mode) for path in directory.glob("pos.db*")] == [0o600] * 3


def test_replay_is_marked_and_equals_first_result(arca: Arca) -> None:
    first = [arca.issue("sale", build_invoice()), arca.credit("note", "sale")]
    second = [arca.issue("sale", build_invoice()), arca.credit("note", "sale")]
    assert first == second
    assert [document.replayed for document in first + second] == [False, False, True, True]
    outcomes = arca.issue_many([ArcaSale(key=key, invoice=build_invoice()) for key in ["sale", "new"]])
    assert [outcome.document and outcome.document.replayed for outcome in outcomes] == [True, False]


def test_open_series_with_nothing_issued_corrects_next_number(client: Talonario, directory: Path) -> None:
    sunat = client.sunat(build_sunat_issuer(directory))
    assert [sunat.open_series("B001", "boleta", number) for number in [15010, 1501]] == [15010, 1501]
    assert sunat.issue("sale", build_boleta("Cable")).number == 1501


def test_cloned_till_with_equal_boleta_needs_review_and_pauses(client: Talonario, directory: Path) -> None:
    issuer = build_sunat_issuer(directory, client_id="id", client_secret="secret")
    original = client.sunat(issuer)
    original.issue("first", build_boleta("Cable"))
    original.flush()
    (directory / "clone").mkdir()
    with open_client(directory / "clone") as clone_client:
        clone = clone_client.sunat(issuer)
        clone.issue("second", build_boleta("Foco"))
        clone.flush()
        assert [document.state for document in clone.journal().list()] == ["manual_review"]
        with pytest.raises(NotAllowed, match="series_paused"):
            clone.issue("third", build_boleta("Cinta"))


def test_corrupt_revision_is_set_aside_and_series_continues(arca: Arca, directory: Path) -> None:
    arca.issue("corrupt", build_invoice(), Wait(timeout_ms=0))
    execute_sql(directory, "UPDATE talonario_revisions SET total = '1.00'")
    assert arca.issue("intact", build_invoice()).number == 1
    assert arca.health().level == "critical"
    arca.resolve("corrupt", Resolution.Withdraw(), "Ana", "corrupt")
    assert arca.revise("corrupt", build_invoice()).number == 2


@pytest.mark.parametrize("column", ["total", "authorization_code"])
def test_altered_document_is_not_printed(arca: Arca, directory: Path, column: str) -> None:
    original = arca.issue("sale", build_invoice())
    execute_sql(directory, f"UPDATE talonario_documents SET {column} = '1'")
    with pytest.raises(Storage, match="corrupt"):
        arca.render("sale", "pdf")
    restored = arca.resolve("sale", Resolution.Adopt(number=1), "Ana", "corrupt")
    assert getattr(restored, column) == getattr(original, column)
