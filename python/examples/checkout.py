"""Issues one invoice against the built-in sandbox, in a folder that is thrown away."""

from decimal import Decimal
from tempfile import TemporaryDirectory

from talonario import ArcaInvoice, ArcaIssuer, ArcaLine, Environment, Keyring, Sandbox, Talonario, VatStatus

with (
    TemporaryDirectory() as folder,
    Sandbox.start() as sandbox,
    Talonario.open(f"sqlite:{folder}/pos.db", Keyring.from_file_or_new(f"{folder}/keyring")) as book,
):
    shop = book.arca(
        ArcaIssuer(
            tax_id="20-11111111-2",
            name="Almacén Ejemplo",
            address="Calle Ejemplo 123",
            vat_status=VatStatus.REGISTERED,
            certificate=sandbox.certificate("20-11111111-2"),
            environment=Environment.SANDBOX,
            base_url=sandbox.url(),
        )
    )
    coffee = ArcaLine(description="Café", quantity=2, unit_price=Decimal("2500.00"), vat="21")
    doc = shop.issue("sale-1042", ArcaInvoice(point_of_sale=1, prices_include_tax=True, lines=[coffee]))
    print(f"{doc.state}: invoice {doc.number} for {doc.total} {doc.currency}, CAE {doc.authorization_code}")
