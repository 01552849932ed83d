"""The Python driver of `tests/benchmarks/run`."""

import sys
from datetime import date
from decimal import Decimal

from driver_protocol import InvoiceLines, serve_requests

import talonario
from talonario import Arca, ArcaInvoice, ArcaLine, ArcaSale, Talonario


def open_issuer() -> tuple[Talonario, Arca]:
    client = Talonario.open("sqlite:journal.db", talonario.Keyring.from_file("keyring"))
    issuer = talonario.ArcaIssuer(
        tax_id="20111111112",
        name="Almacén Ejemplo",
        address="Calle Ejemplo 123",
        vat_status="registered",
        certificate=talonario.Certificate.from_files("sandbox.crt", "sandbox.key"),
        environment="sandbox",
        tenant="shop",
        base_url=sys.argv[1],
    )
    return client, client.arca(issuer)


def build_sale(key: str, line_fields: InvoiceLines, day: str) -> ArcaSale:
    lines = [
        ArcaLine(
            description=line["description"],
            quantity=Decimal(line["quantity"]),
            unit_price=Decimal(line["unit_price"]),
            vat=line["vat"],
        )
        for line in line_fields
    ]
    invoice = ArcaInvoice(
        point_of_sale=1, prices_include_tax=False, lines=lines, date=date.fromisoformat(day)
    )
    return ArcaSale(key=key, invoice=invoice)


def reopen_client(_: list[ArcaSale]) -> int:
    open_issuer()[0].close()
    return 1


def issue_bulk(sales: list[ArcaSale]) -> int:
    return sum(outcome.document.deliverable for outcome in arca.issue_many(sales) if outcome.document)


def record_bulk(sales: list[ArcaSale]) -> int:
    return sum(
        outcome.document is not None for outcome in arca.issue_many(sales, talonario.Wait(timeout_ms=0))
    )


def search_documents(sales: list[ArcaSale]) -> int:
    query = talonario.Search(first_day=sales[0].invoice.date, state="authorized")
    return len(arca.journal().search(query).documents)


def export_documents(sales: list[ArcaSale]) -> int:
    day = sales[0].invoice.date
    assert day
    return arca.export_csv(day, day, f"{sales[0].key}.csv")


client, arca = open_issuer()
with client:
    serve_requests(
        build_sale,
        {
            "open": reopen_client,
            "preview": lambda sales: sum(arca.preview(sale.invoice).valid for sale in sales),
            "issue": lambda sales: arca.issue(sales[0].key, sales[0].invoice).deliverable,
            "bulk": issue_bulk,
            "record": record_bulk,
            "worker": lambda sales: len(sales) - client.run_until_idle().pending,
            "credit": lambda sales: arca.credit(f"{sales[0].key}-note", sales[0].key).deliverable,
            "render": lambda sales: arca.render(sales[0].key, "pdf").startswith(b"%PDF"),
            "search": search_documents,
            "export": export_documents,
        },
    )
