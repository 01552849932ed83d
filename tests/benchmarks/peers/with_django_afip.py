"""django-afip on SQLite in WAL, with our synchronous setting. After a lost response it calls `revalidate`."""

from datetime import date
from pathlib import Path
from typing import Any

import django
from common import CLASS_B, CUIT, Totals, retry
from django.conf import settings
from django.core.management import call_command
from django.db import transaction
from django_afip import clients
from driver_protocol import InvoiceLines, serve_requests
from wsdl import rewrite_wsdl

DATABASE = Path("django.db")

for environment in clients.WSDLS:
    clients.WSDLS[environment] = {service: rewrite_wsdl(service) for service in ("wsaa", "wsfe")}
clients.get_or_create_transport().session.trust_env = False

is_new = not DATABASE.exists()
options = {"init_command": "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL"}
settings.configure(
    INSTALLED_APPS=["django_afip"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": DATABASE, "OPTIONS": options}},
    MEDIA_ROOT=Path.cwd(),
)
django.setup()

from django_afip import models  # noqa: E402

if is_new:
    call_command("migrate", verbosity=0)
    tables = ("receipttype", "concepttype", "documenttype", "vattype", "currencytype", "clientvatcondition")
    call_command("loaddata", *tables, verbosity=0)
    owner = models.TaxPayer.objects.create(
        cuit=CUIT, key="sandbox.key", certificate="sandbox.crt", is_sandboxed=True, active_since=date.today()
    )
    models.PointOfSales.objects.create(number=1, owner=owner)

COMMON = {
    "point_of_sales": models.PointOfSales.objects.get(),
    "receipt_type": models.ReceiptType.objects.get(code=CLASS_B),
    "concept": models.ConceptType.objects.get(code=1),
    "document_type": models.DocumentType.objects.get(code=99),
    "currency": models.CurrencyType.objects.get(code="PES"),
    "client_vat_condition": models.ClientVatCondition.objects.get(code=5),
    **{"document_number": 0, "net_untaxed": 0, "exempt_amount": 0},
}
VAT_TYPES = {int(vat_type.code): vat_type for vat_type in models.VatType.objects.all()}
TICKET = models.TaxPayer.objects.get().get_or_create_ticket("wsfe")


@transaction.atomic
def record(sales: list[tuple[Totals, str]]) -> Any:
    receipts = models.Receipt.objects.bulk_create(
        models.Receipt(issued_date=day, total_amount=totals.total, net_taxed=totals.net, **COMMON)
        for totals, day in sales
    )
    models.Vat.objects.bulk_create(
        models.Vat(receipt=receipt, vat_type=VAT_TYPES[code], base_amount=base, amount=amount)
        for receipt, (totals, _) in zip(receipts, sales, strict=True)
        for code, base, amount in totals.rates
    )
    return models.Receipt.objects.filter(pk__gte=receipts[0].pk)


def authorize(receipts: Any) -> bool:
    try:
        return not receipts.validate(TICKET)
    except OSError:
        return all(receipt.revalidate() for receipt in receipts.all())


def issue(sales: list[tuple[Totals, str]]) -> int:
    receipts = record(sales)
    return len(sales) * retry(lambda: authorize(receipts))


def prepare(_key: str, cart: InvoiceLines, day: str) -> tuple[Totals, str]:
    return Totals(cart), day


serve_requests(prepare, {"issue": issue, "bulk": issue})
