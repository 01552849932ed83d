"""facturacion-electronica-sunat-sdk, which builds, signs and zips offline."""

import json
from decimal import Decimal
from pathlib import Path

import loopback  # noqa: F401
import sunat_sdk
from common import calculate_net, round_to_cents
from driver_protocol import InvoiceLines, serve_requests

IGV = Decimal("0.18")
CERTIFICATE, KEY = Path("sandbox.crt").read_text(), Path("sandbox.key").read_text()


def build_item(line: dict[str, str]) -> dict[str, object]:
    value = calculate_net(line)
    igv, price = round_to_cents(value * IGV), Decimal(line["unit_price"])
    return {
        **{"unit": "NIU", "quantity": line["quantity"], "description": line["description"]},
        **{"affectation": "10", "igv_base": value, "igv_rate": "18.00", "igv": igv, "total_taxes": igv},
        **{"unit_value": price, "unit_price": price * (1 + IGV), "line_value": value},
    }


def prepare(_key: str, cart: InvoiceLines, day: str) -> str:
    value = sum(map(calculate_net, cart), Decimal())
    igv = round_to_cents(value * IGV)
    address = {"ubigeo": "150101", "country_code": "PE", "street": "Av. Ejemplo 123"}
    invoice = {
        **{"kind": "invoice", "ubl_version": "2.1", "operation_type": "0101", "document_type": "01"},
        **{"series": "F001", "number": "1", "issue_date": f"{day}T10:00:00-05:00", "currency": "PEN"},
        "payment_terms": {"type": "Contado"},
        "issuer": {
            "ruc": "20000000001",
            "legal_name": "Ferretería Ejemplo S.A.C.",
            "address": address | {"establishment_code": "0000"},
        },
        "customer": {"document_type": "6", "document_number": "20100066603", "legal_name": "Comprador"},
        "totals": {"taxed": value, "igv": igv, "total_taxes": igv}
        | {"sale_value": value, "subtotal": value + igv, "payable": value + igv},
        "legends": [{"code": "1000", "value": "SON CIENTO DIECIOCHO CON 00/100 SOLES"}],
        "lines": [build_item(line) for line in cart],
    }
    return json.dumps(invoice, default=str)


def build_sign_and_zip(invoices: list[str]) -> int:
    built = sunat_sdk.build(invoices[0])
    signed = sunat_sdk.sign(built["xml"], CERTIFICATE, KEY)
    return bool(sunat_sdk.zip({"name": built["file_name"], "xml": signed["xml"]}))


serve_requests(prepare, {"sunat_zip": build_sign_and_zip})
