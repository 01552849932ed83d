"""zeep, with one session, a stored ticket, and the next number cached until ARCA rejects it."""

import json
from pathlib import Path
from typing import Any

import requests
import zeep
from common import CLASS_B, CUIT, Totals, retry
from driver_protocol import InvoiceLines, serve_requests
from wsdl import rewrite_wsdl

TICKET = Path("ticket.json")

session = requests.Session()
session.trust_env = False


def create_service(name: str) -> Any:
    return zeep.Client(rewrite_wsdl(name), transport=zeep.Transport(session=session)).service


def log_in() -> dict[str, object]:
    # Imported lazily, so that a start with a stored ticket skips them.
    from base64 import b64encode
    from datetime import UTC, datetime, timedelta
    from xml.etree.ElementTree import fromstring

    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.serialization import pkcs7

    now, margin = datetime.now(UTC).replace(microsecond=0), timedelta(minutes=10)
    request = f"""<loginTicketRequest version="1.0"><header><uniqueId>1</uniqueId>
        <generationTime>{(now - margin).isoformat()}</generationTime>
        <expirationTime>{(now + margin).isoformat()}</expirationTime>
        </header><service>wsfe</service></loginTicketRequest>"""
    certificate = x509.load_pem_x509_certificate(Path("sandbox.crt").read_bytes())
    key = serialization.load_pem_private_key(Path("sandbox.key").read_bytes(), None)
    builder = pkcs7.PKCS7SignatureBuilder(request.encode()).add_signer(certificate, key, hashes.SHA256())
    signed = b64encode(builder.sign(serialization.Encoding.DER, [])).decode()
    ticket = fromstring(create_service("wsaa").loginCms(signed))
    return {"Token": ticket.findtext(".//token"), "Sign": ticket.findtext(".//sign"), "Cuit": CUIT}


def prepare(_key: str, cart: InvoiceLines, day: str) -> dict[str, object]:
    totals = Totals(cart)
    return {
        **{"Concepto": 1, "DocTipo": 99, "DocNro": 0, "CondicionIVAReceptorId": 5},
        **{"CbteFch": day.replace("-", ""), "MonId": "PES", "MonCotiz": 1},
        **{"ImpTotal": totals.total, "ImpNeto": totals.net, "ImpIVA": totals.vat},
        **{"ImpTotConc": 0, "ImpOpEx": 0, "ImpTrib": 0},
        "Iva": {
            "AlicIva": [{"Id": vat_id, "BaseImp": base, "Importe": vat} for vat_id, base, vat in totals.rates]
        },
    }


def authorize(vouchers: list[dict[str, object]]) -> bool:
    global last_number
    if last_number is None:
        last_number = wsfe.FECompUltimoAutorizado(auth, 1, CLASS_B).CbteNro
    for number, voucher in enumerate(vouchers, last_number + 1):
        voucher["CbteDesde"] = voucher["CbteHasta"] = number
    header = {"CantReg": len(vouchers), "PtoVta": 1, "CbteTipo": CLASS_B}
    reply = wsfe.FECAESolicitar(auth, {"FeCabReq": header, "FeDetReq": {"FECAEDetRequest": vouchers}})
    authorized = bool(reply.FeCabResp) and reply.FeCabResp.Resultado == "A"
    last_number = number if authorized else None
    return authorized


def issue(vouchers: list[dict[str, object]]) -> int:
    return len(vouchers) * retry(lambda: authorize(vouchers))


if not TICKET.exists():
    TICKET.write_text(json.dumps(log_in()))
auth, wsfe = json.loads(TICKET.read_text()), create_service("wsfe")
last_number: int | None = None
serve_requests(prepare, {"issue": issue, "bulk": issue})
