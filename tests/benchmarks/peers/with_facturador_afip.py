"""facturador-afip, with a stored ticket. It has no batches, and no session to keep."""

import json
from pathlib import Path

import loopback
from common import CUIT, retry
from driver_protocol import InvoiceLines, serve_requests
from facturador_afip import arca, emision

for environment in arca.ENTORNOS:
    arca.ENTORNOS[environment] = loopback.ADDRESSES


class Tickets:
    """The package's own store would also import its PDF libraries."""

    file = Path("ticket.json")

    def leer(self, *_: str) -> object:
        return self.file.exists() and json.loads(self.file.read_text())

    def guardar(self, _environment: str, _service: str, ticket: object) -> None:
        self.file.write_text(json.dumps(ticket))


def prepare(_key: str, cart: InvoiceLines, day: str) -> dict[str, object]:
    names = {"description": "descripcion", "quantity": "cantidad", "unit_price": "precio", "vat": "iva"}
    items = [{names[name]: value for name, value in line.items()} for line in cart]
    return {"tipo": "B", "punto_venta": 1, "concepto": 1, "fecha": day, "items": items}


def authorize(invoice: dict[str, object]) -> object:
    return emision.enviar(emision.preparar(invoice, "homo", auth), auth, {})["cae"]


credential = arca.Credencial(str(CUIT), Path("sandbox.crt").read_bytes(), Path("sandbox.key").read_bytes())
auth = arca.login("homo", "wsfe", credential, Tickets())
serve_requests(prepare, {"issue": lambda invoices: retry(lambda: authorize(invoices[0]))})
