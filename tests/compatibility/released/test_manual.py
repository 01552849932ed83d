"""The released manual's programs, commands, settings and finding codes keep working."""

import io
import json
import os
import queue
import re
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

import talonario
from talonario import Sandbox

DIRECTORY = Path(__file__).parent
ROOT = DIRECTORY.parents[2]
BLOCKS: dict[str, str] = dict(
    re.findall(r"^## (.+?)\n\n```\w+\n(.*?)^```", (DIRECTORY / "manual.md").read_text("utf-8"), re.M | re.S)
)
NAMES = tomllib.loads((DIRECTORY / "names.toml").read_text("utf-8"))
DEFAULT_SANDBOX_URL = "http://127.0.0.1:8080"
TIMEOUT_SECONDS = 120

type Namespace = dict[str, Any]


@pytest.fixture(autouse=True)
def enter_temporary_directory(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Runs each test in an empty directory, with the wheel's `talonario` program first on PATH."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@pytest.fixture
def sandbox() -> Iterator[Sandbox]:
    with Sandbox.start() as sandbox:
        yield sandbox


@pytest.fixture
def namespace(sandbox: Sandbox) -> Iterator[Namespace]:
    """The names that the manual's Python fragments assume, with "sale-1042" issued."""
    keyring, certificate = talonario.Keyring.generate(), sandbox.certificate("20-11111111-2")
    issuer = talonario.ArcaIssuer(
        tax_id="20-11111111-2",
        name="Almacén Ejemplo",
        address="Calle Ejemplo 123",
        vat_status="registered",
        certificate=certificate,
        environment="sandbox",
        base_url=sandbox.url(),
    )
    lines = [talonario.ArcaLine(description="Café", quantity=2, unit_price="2500.00", vat="21")]
    invoice = talonario.ArcaInvoice(point_of_sale=1, prices_include_tax=True, lines=lines)
    with talonario.Talonario.open("sqlite:journal.db", keyring) as client:
        arca = client.arca(issuer)
        arca.issue("sale-1042", invoice)
        yield {name: getattr(talonario, name) for name in talonario.__all__} | {
            "Path": Path,
            "book": client,
            "certificate": certificate,
            "invoice": invoice,
            "keyring": keyring,
            "lines": lines,
            "shop": arca,
        }


def replace_text(text: str, old: str, new: str) -> str:
    assert old in text
    return text.replace(old, new)


def run_shell(script: str) -> str:
    result = subprocess.run(
        ["bash", "-ec", script], capture_output=True, encoding="utf-8", timeout=TIMEOUT_SECONDS
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def initialize_directory(sandbox: Sandbox, authority: str) -> None:
    run_shell(f"talonario init --authority {authority}")
    write_settings(sandbox, Path("talonario.toml").read_text("utf-8"))


def write_settings(sandbox: Sandbox, settings: str) -> None:
    Path("talonario.toml").write_text(replace_text(settings, DEFAULT_SANDBOX_URL, sandbox.url()), "utf-8")


def send_command(sandbox: Sandbox, command: str, **fields: str) -> Any:
    return json.loads(sandbox.control(json.dumps({"command": command, **fields})))["ok"]


@pytest.mark.parametrize(
    ("name", "expected_output"),
    [
        ("README: checkout", r"authorized: invoice 1 for 5000\.00 ARS, CAE \d{14}\n"),
        ("sunat: checkout", r"11\.80 authorized\n"),
    ],
)
def test_python_program_prints_authorized_document(name: str, expected_output: str) -> None:
    Path("checkout.py").write_text(BLOCKS[name], "utf-8")
    assert re.fullmatch(expected_output, run_shell("python checkout.py"))


def test_taxpayer_fragment_issues_class_a(namespace: Namespace, sandbox: Sandbox) -> None:
    send_command(sandbox, "add_taxpayer", tax_id="30222222229", name="Ejemplo S.A.", vat_status="registered")
    exec(BLOCKS["arca-services: taxpayer"], namespace)
    document = namespace["shop"].journal().get("sale-1043")
    assert (document.state, document.voucher_type) == ("authorized", 1)


def test_outbox_fragments_report_settled_documents(namespace: Namespace) -> None:
    settled: queue.Queue[talonario.Document] = queue.Queue()
    namespace |= {"cursor": 0, "listener": settled.put}
    exec(BLOCKS["outbox: changes"], namespace)
    assert [document.key for document in namespace["page"].documents] == ["sale-1042"]

    exec(BLOCKS["python: worker"], namespace)
    namespace["shop"].issue("queued", namespace["invoice"], talonario.Wait(timeout_ms=0))
    assert settled.get(timeout=TIMEOUT_SECONDS).key == "queued"


def test_printing_fragment_writes_pdf_and_receipt(namespace: Namespace) -> None:
    Path("logo.png").write_bytes(namespace["shop"].render("sale-1042", "qr-png"))
    printer = io.BytesIO()
    exec(BLOCKS["printing: Python"], namespace | {"printer": printer})
    assert Path("factura.pdf").read_bytes().startswith(b"%PDF-")
    assert printer.getvalue().startswith(b"\x1b@")


def test_schema_fragment_migrates_and_prints_script(
    namespace: Namespace, capsys: pytest.CaptureFixture[str]
) -> None:
    exec(
        replace_text(BLOCKS["schema: Python"], "postgres://deploy@db.example/erp", "sqlite:erp.db"), namespace
    )
    assert {status.state for status in talonario.Database("sqlite:erp.db").status()} == {"current"}
    assert "talonario_tickets" in capsys.readouterr().out


def test_ticket_fragment_logs_in(namespace: Namespace, sandbox: Sandbox) -> None:
    environment = f"Environment.SANDBOX, base_url={sandbox.url()!r}"
    send_command(sandbox, "expire_tickets")
    exec(replace_text(BLOCKS["tickets: ticket"], "Environment.PRODUCTION", environment), namespace)
    with namespace["book"]:
        assert namespace["ticket"].token()
        assert send_command(sandbox, "logins") == 2


@pytest.mark.parametrize("authority", ["arca", "sunat"])
def test_quick_start_issues_prints_credits_and_exports(sandbox: Sandbox, authority: str) -> None:
    initialize_directory(sandbox, authority)
    script = BLOCKS["inicio-rapido: first invoice"] + BLOCKS["inicio-rapido: next steps"]
    if authority == "arca":
        script = re.sub(r".*# solo Perú.*\n", "", script)
    run_shell(script)
    assert Path("factura.pdf").read_bytes().startswith(b"%PDF-")
    assert re.findall("sale-1042|devolucion-1", Path("ventas.csv").read_text("utf-8")) == [
        "sale-1042",
        "devolucion-1",
    ]


@pytest.mark.parametrize(("name", "voucher_type"), [("arca: sale", 1), ("arca-services: export", 19)])
def test_arca_sale_file_is_authorized(sandbox: Sandbox, name: str, voucher_type: int) -> None:
    initialize_directory(sandbox, "arca")
    Path("sale.json").write_text(BLOCKS[name], "utf-8")
    document = json.loads(run_shell("talonario issue sale.json --json"))
    assert (document["state"], document["voucher_type"]) == ("authorized", voucher_type)


def test_sunat_script_files_factura(sandbox: Sandbox) -> None:
    initialize_directory(sandbox, "sunat")
    Path("sale.json").write_text(BLOCKS["sunat: sale"], "utf-8")
    run_shell(BLOCKS["sunat: shell"])
    assert [filing["number"] for filing in send_command(sandbox, "filings")] == [1501]
    assert Path("cdr.zip").read_bytes().startswith(b"PK")


@pytest.mark.parametrize(
    ("name", "output_file"),
    [
        ("operation: certificates", "caja.csr"),
        ("operation: export", "ventas.csv"),
        ("operation: search", None),
        ("printing: shell", "printer"),
        ("schema: shell", "talonario.sql"),
    ],
)
def test_operator_script_succeeds(sandbox: Sandbox, name: str, output_file: str | None) -> None:
    initialize_directory(sandbox, "sunat")
    run_shell("talonario issue sale.json; cp sandbox.crt caja.crt")
    run_shell(BLOCKS[name].replace("/dev/usb/lp0", "printer"))
    assert output_file is None or Path(output_file).stat().st_size > 0


def test_sandbox_script_adds_faults(sandbox: Sandbox) -> None:
    output = run_shell(replace_text(BLOCKS["sandbox: control"], DEFAULT_SANDBOX_URL, sandbox.url()))
    assert output.count('"ok"') == 2


@pytest.mark.parametrize(
    "settings",
    [BLOCKS["command-line: settings"], 'database = "sqlite:journal.db"\n' + BLOCKS["sunat: settings"]],
    ids=["arca", "sunat"],
)
def test_settings_example_is_parsed(settings: str) -> None:
    Path("talonario.toml").write_text(settings, "utf-8")
    run_shell("talonario db migrate")
    assert Path("journal.db").exists()


def test_every_setting_is_accepted(sandbox: Sandbox, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("SOL_PASSWORD", "clave")
    initialize_directory(sandbox, "arca")
    run_shell("talonario issue sale.json; talonario render sale-1042 --format qr-png --out logo.png")
    write_settings(sandbox, (DIRECTORY / "settings.toml").read_text("utf-8"))
    run_shell("talonario issue sale.json --issuer argentina")
    assert b"Gracias por su compra" in subprocess.check_output(
        ["talonario", "render", "sale-1042", "--issuer", "argentina", "--format", "escpos-80", "--out", "-"]
    )
    Path("sale.json").write_text(BLOCKS["sunat: sale"], "utf-8")
    run_shell("talonario issue sale.json --issuer peru; talonario flush --issuer peru")
    assert "<xades:" in run_shell("talonario render sale-77 --issuer peru --format xml --out -")


@pytest.mark.parametrize("command", NAMES["commands"])
def test_command_has_its_options(command: str) -> None:
    options = re.findall(r"^ +(?:-\w, )?(--[\w-]+)", run_shell(f"talonario {command} --help"), re.M)
    assert set(NAMES["commands"][command] + NAMES["global_options"]) <= set(options)


def test_every_finding_code_is_in_the_source() -> None:
    """Detects a renamed or removed code. The Rust suites test when each one is reported."""
    paths = [path for crate in ["core", "cli"] for path in (ROOT / crate / "src").rglob("*.rs")]
    sources = [path.read_text("utf-8") for path in paths if not path.stem.endswith("tests")]
    literals = {literal for source in sources for literal in re.findall(r'"(\w+)"', source)}
    assert set(NAMES["finding_codes"]) - literals == set()
