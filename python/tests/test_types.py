"""Records, enums, errors and objects behave as a Python programmer expects."""

import copy
import pickle
import pydoc
import subprocess
import sys
from dataclasses import asdict, fields, is_dataclass, replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from importlib.resources import files
from typing import get_type_hints

import pytest
from support import build_arca_issuer, build_invoice, build_line, build_login

import talonario
from talonario import (
    ArcaSale,
    Certificate,
    Finding,
    KeyConflict,
    Keyring,
    Resolution,
    Severity,
    State,
    Talonario,
    TalonarioError,
    TryAgain,
    _records,
)

EXPORTS = [getattr(talonario, name) for name in talonario.__all__]
ERRORS = [item for item in EXPORTS if isinstance(item, type) and issubclass(item, Exception)]


def test_document_fields_have_standard_library_types(arca):
    document = arca.issue("sale", build_invoice())
    assert document.state is State.AUTHORIZED
    assert document.state == "authorized"
    assert document.deliverable is True
    assert repr(document.total) == "Decimal('5000.00')"
    assert type(document.date) is date
    assert abs(datetime.now(UTC) - document.created_at) < timedelta(minutes=1)


def test_json_and_binary_codecs_return_equal_documents(arca):
    [outcome] = arca.issue_many([ArcaSale(key="sale", invoice=build_invoice())])
    stored = arca.journal().get("sale")
    assert outcome.document == arca.issue("sale", build_invoice()) == stored
    assert repr(outcome.document) == repr(stored)


def test_records_are_dataclasses(arca):
    assert repr(build_line()).startswith(
        "ArcaLine(description='Café', quantity=2, unit_price='2500.00', vat='21', "
    )
    assert build_invoice() == build_invoice()
    assert build_invoice() not in (None, build_line(), replace(build_invoice(), point_of_sale=2))
    assert copy.replace(build_line(), quantity=3) == build_line(quantity=3)
    assert asdict(arca.preview(build_invoice()))["totals"]["vat"] == Decimal("867.77")
    for record in build_invoice(), arca.issue("sale", build_invoice()), Resolution.Adopt(number=3):
        assert pickle.loads(pickle.dumps(record)) == record


def test_field_type_hints_resolve_at_run_time():
    for record in filter(is_dataclass, EXPORTS):
        assert {field.name: field.type for field in fields(record)}.items() <= get_type_hints(record).items()
    assert list(get_type_hints(talonario.Wait)) == ["timeout_ms", "cancellation"]
    assert get_type_hints(talonario.Document)["date"] == date | None
    assert get_type_hints(TalonarioError)["findings"] == list[Finding]


def test_import_does_not_load_slow_modules():
    program = "import sys, talonario; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"talonario", "dataclasses", "logging"} & set(imported) == {"talonario"}


@pytest.mark.parametrize("price", [2500, "2500", Decimal("2500.000"), Decimal("2.5E+3")], ids=repr)
def test_amount_accepts_any_exact_type(arca, price):
    assert arca.issue("sale", build_invoice()) == arca.issue(
        "sale", build_invoice(lines=(build_line(unit_price=price),))
    )


def test_error_message_names_field_and_code(arca):
    arca.issue("sale", build_invoice())
    with pytest.raises(KeyConflict, match=r"^lines\[0\]\.quantity: .+ \[\w+\]$") as caught:
        arca.issue("sale", build_invoice(lines=[build_line(quantity=3)]))
    assert caught.value.findings[0].severity is Severity.ERROR


def test_panic_raises_try_again_and_library_stays_usable(arca, sandbox):
    with pytest.raises(TryAgain, match=r"^the library panicked: expected in a test \[panic\]$"):
        sandbox.trigger_panic("expected in a test")
    assert arca.issue("sale", build_invoice()).deliverable


def test_record_repr_omits_secret_fields():
    @_records.as_dataclass
    class Login(_records.Record):
        user: str
        pin: str
        _secret_fields = ("pin",)

        def __init__(self, *, user, pin):
            self.user, self.pin = user, pin

    assert repr(Login(user="ana", pin="1234")) == "Login(user='ana')"


@pytest.mark.parametrize("kind", ERRORS)
def test_errors_share_base_class_and_can_be_pickled(kind):
    findings = [Finding(code="code", severity=Severity.ERROR, field="", english="no", spanish="no")]
    loaded = pickle.loads(pickle.dumps(kind(findings)))
    assert isinstance(loaded, TalonarioError)
    assert (type(loaded), loaded.findings, str(loaded)) == (kind, findings, "no [code]")


def test_objects_are_copied_by_reference_and_reject_pickle(directory):
    settings = build_arca_issuer(directory)
    assert asdict(settings)["certificate"] is settings.certificate
    with pytest.raises(TypeError, match="Certificate cannot be pickled"):
        pickle.dumps(settings)
    with pytest.raises(TypeError, match=r"Talonario\.open"):
        Talonario("sqlite:pos.db")


def test_repr_and_errors_omit_secrets(client, directory):
    keyring, settings = Keyring.from_file(directory / "keyring"), build_arca_issuer(directory)
    ticket = client.wsaa(build_login(directory)).ticket("wsfe")
    key, pem = keyring.export_secret().split(":")[1], (directory / "issuer.key").read_text()
    output = repr([keyring, settings, ticket, client, client.tickets()])
    for invalid_call in (
        lambda: Keyring.parse(f"id:{key}!"),
        lambda: Keyring.parse(f"id:{key}".encode()),
        lambda: Keyring.parse(f"id:{key}\udc80"),
        lambda: Talonario.open(directory / "other.db", f"id:{key}"),
        lambda: Certificate.from_bytes(b"", pem, "hunter2"),
        lambda: Certificate.from_bytes(b"", pem.encode(), "hunter2"),
    ):
        with pytest.raises(TalonarioError) as caught:
            invalid_call()
        output += f"{caught.value!r} {caught.value}"
    secrets = [key, pem.splitlines()[1], "hunter2", ticket.token(), ticket.sign()]
    assert [secret for secret in secrets if secret in output] == []


def test_package_is_typed_and_documented():
    assert files("talonario").joinpath("py.typed").is_file()
    assert [item for item in EXPORTS if not item.__doc__] == []
    assert "CAE" in talonario.Arca.issue.__doc__
    assert "Ends the wait early" in pydoc.render_doc(talonario.Wait)
