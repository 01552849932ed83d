"""The Python issuer process. README.md describes its protocol."""

import logging
import sys

from talonario import ArcaInvoice, ArcaIssuer, ArcaLine, Certificate, Keyring, Talonario, Wait

directory, url, name, count, timeout_ms = sys.argv[1:]
logging.basicConfig(level=logging.DEBUG, handlers=[logging.NullHandler()])
client = Talonario.open(f"sqlite:{directory}/journal.db", Keyring.from_file_or_new(f"{directory}/keyring"))
arca = client.arca(
    ArcaIssuer(
        tax_id="20111111112",
        name="Almacén",
        address="Calle 1",
        vat_status="registered",
        certificate=Certificate.from_files(f"{directory}/certificate.pem"),
        environment="sandbox",
        base_url=url,
    )
)
arca.journal().subscribe(lambda document: None)
client.start_worker()
print("ready", flush=True)
sys.stdin.read()

coffee = ArcaLine(description="Café", quantity=2, unit_price="2500.00", vat="21")
invoice = ArcaInvoice(point_of_sale=1, prices_include_tax=True, lines=[coffee])
for key in (f"{owner}-{number}" for number in range(1, int(count) + 1) for owner in (name, "shared")):
    document = arca.issue(key, invoice, Wait(timeout_ms=int(timeout_ms)))
    print(key, document.number, document.authorization_code)
