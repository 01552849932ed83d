"""Invalid input raises an error that names the field, and changes nothing stored."""

import sqlite3
from contextlib import closing
from datetime import datetime
from decimal import Decimal

import pytest
from support import build_arca_issuer, build_invoice, build_line, open_client, send_command

from talonario import (
    ArcaBuyer,
    ArcaCredit,
    ArcaSale,
    Invalid,
    KeyConflict,
    Keyring,
    Setup,
    Storage,
    Talonario,
    Wait,
)

INVALID_AMOUNTS = [2500.0, float("nan"), True, None, b"1", "1,50", "NaN", "", "\udc80", 10**40]
INVALID_AMOUNTS += map(
    Decimal, ["NaN", "sNaN", "Infinity", "-Infinity", "1E+40", "1E+999999999", "1E-999999999", 0.1]
)

INVALID_INVOICES = [
    ("lines[1].unit_price", build_invoice(lines=[build_line(), build_line(unit_price=price)]))
    for price in INVALID_AMOUNTS
]
INVALID_INVOICES += [
    ("invoice", {"point_of_sale": 1}),
    ("point_of_sale", build_invoice(point_of_sale="1")),
    ("point_of_sale", build_invoice(point_of_sale=1.0)),
    ("point_of_sale", build_invoice(point_of_sale=True)),
    ("point_of_sale", build_invoice(point_of_sale=2**31)),
    ("prices_include_tax", build_invoice(prices_include_tax="no")),
    ("lines", build_invoice(lines=build_line())),
    ("lines[0]", build_invoice(lines=[{"description": "Café"}])),
    ("lines[0].vat", build_invoice(lines=[build_line(vat=10.5)])),
    ("lines[0].description", build_invoice(lines=[build_line(description="Caf\udce9")])),
    ("date", build_invoice(date=datetime.now())),
    ("date", build_invoice(date="04/01/2027")),
    ("kind", build_invoice(kind="receipt")),
    ("buyer.id", build_invoice(buyer=ArcaBuyer(id_type="cuit", id="30000000008", vat_status="registered"))),
]


def dump_database(directory):
    with closing(sqlite3.connect(directory / "pos.db")) as database:
        return list(database.iterdump())


@pytest.fixture
def guarded_arca(directory):
    """An issuer with one document. Asserts on teardown that the database is unchanged."""
    # Two copies of SQLite in one process must not have a file open together.
    with open_client(directory) as client:
        assert client.arca(build_arca_issuer(directory)).issue("earlier", build_invoice()).deliverable
    before = dump_database(directory)
    with open_client(directory) as client:
        yield client.arca(build_arca_issuer(directory))
    assert dump_database(directory) == before


def list_invalid_fields(call, *arguments):
    with pytest.raises(Invalid) as caught:
        call(*arguments)
    assert all(finding.english and finding.spanish for finding in caught.value.findings)
    return [finding.field for finding in caught.value.findings]


@pytest.mark.parametrize(("field", "invoice"), INVALID_INVOICES)
def test_issue_with_invalid_invoice_names_field(guarded_arca, field, invoice):
    assert list_invalid_fields(guarded_arca.issue, "sale", invoice) == [field]


@pytest.mark.parametrize("price", INVALID_AMOUNTS, ids=ascii)
def test_other_calls_with_invalid_amount_name_field(guarded_arca, price):
    lines = [build_line(unit_price=price)]
    sales = [
        ArcaSale(key="good", invoice=build_invoice()),
        ArcaSale(key="bad", invoice=build_invoice(lines=lines)),
    ]
    assert list_invalid_fields(guarded_arca.issue_many, sales) == ["sales[1].invoice.lines[0].unit_price"]
    assert list_invalid_fields(guarded_arca.preview, build_invoice(lines=lines)) == ["lines[0].unit_price"]
    assert list_invalid_fields(guarded_arca.credit, "note", "earlier", ArcaCredit(lines=lines)) == [
        "lines[0].unit_price"
    ]


@pytest.mark.parametrize("key", [1042, None, "", "\ud800"], ids=ascii)
def test_issue_with_invalid_key_names_field(guarded_arca, key):
    assert list_invalid_fields(guarded_arca.issue, key, build_invoice()) == ["key"]


@pytest.mark.parametrize(
    ("field", "wait"),
    [("wait", 5), ("timeout_ms", Wait(timeout_ms=0.5)), ("cancellation", Wait(cancellation=1))],
)
def test_issue_with_invalid_wait_names_field(guarded_arca, field, wait):
    assert list_invalid_fields(guarded_arca.issue, "sale", build_invoice(), wait) == [field]


def test_issue_with_reused_key_raises_key_conflict(guarded_arca):
    with pytest.raises(KeyConflict, match="point_of_sale"):
        guarded_arca.issue("earlier", build_invoice(point_of_sale=2))


def test_record_with_unknown_field_raises_builtin_error():
    with pytest.raises(TypeError, match="discunt"):
        build_line(discunt=5)
    with pytest.raises(AttributeError, match="discunt"):
        build_line().discunt = 5


def test_issue_with_wrong_keyring_raises_setup(guarded_arca, directory, sandbox):
    with (
        Talonario.open(directory / "pos.db", Keyring.generate()) as client,
        pytest.raises(Setup, match="keyring"),
    ):
        client.arca(build_arca_issuer(directory)).issue("sale", build_invoice())
    assert send_command(sandbox, "logins") == 1


def test_open_with_corrupt_database_raises_storage(tmp_path):
    path, garbage = tmp_path / "pos.db", b"not a database" * 100
    path.write_bytes(garbage)
    with pytest.raises(Storage):
        Talonario.open(path, Keyring.generate())
    assert path.read_bytes() == garbage
