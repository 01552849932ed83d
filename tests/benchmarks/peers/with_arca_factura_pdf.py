"""arca-factura-pdf, which renders an already authorized invoice."""

import loopback  # noqa: F401
from common import CLASS_B, CUIT, Totals, calculate_net
from driver_protocol import InvoiceLines, serve_requests
from factura_pdf import generate_invoice_pdf


def build_item(line: dict[str, str]) -> dict[str, object]:
    amounts = {"quantity": line["quantity"], "rate": line["unit_price"], "item_total": calculate_net(line)}
    return {"name": line["description"], **{name: float(amount) for name, amount in amounts.items()}}


def prepare(_key: str, cart: InvoiceLines, day: str) -> tuple[object, ...]:
    totals = Totals(cart)
    total, vat, items = float(totals.total), float(totals.vat), [build_item(line) for line in cart]
    detail = {"customer_name": "Consumidor final", "total": total, "tax_total": vat, "line_items": items}
    rates = [
        {"id": vat_id, "base_imp": float(base), "importe": float(tax)} for vat_id, base, tax in totals.rates
    ]
    voucher = {
        **{"tipo_cbte": CLASS_B, "punto_venta": 1, "fecha": day, "concepto": 1, "cuit_receptor": "0"},
        **{"importe_total": total, "importe_iva": vat, "alicuotas": rates},
    }
    authorization = {"cae": 99000000000001, "cae_vto": day.replace("-", ""), "nro_comprobante": 1}
    return detail, voucher, authorization, str(CUIT)


serve_requests(prepare, {"render": lambda sales: generate_invoice_pdf(*sales[0]).startswith(b"%PDF")})
