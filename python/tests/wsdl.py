"""A client built by zeep from ARCA's own WSDLs, which shares nothing with ours."""

from base64 import b64encode
from datetime import UTC, datetime, timedelta, timezone

import zeep
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.serialization import pkcs7
from lxml import etree
from support import TAX_ID

XSD = "{http://www.w3.org/2001/XMLSchema}"
WSFE = "{http://ar.gov.afip.dif.FEV1/}"
WSAA = "{https://wsaahomo.afip.gov.ar/ws/services/LoginCms}"
ARGENTINA = timezone(timedelta(hours=-3))


def load_schema(wsdl_directory, names, directory):
    """Combines the schemas of the named WSDLs."""
    schema = etree.Element(f"{XSD}schema")
    parts = [part for name in names for part in etree.parse(wsdl_directory / f"{name}.wsdl").iter(schema.tag)]
    paths = {part.get("targetNamespace"): directory / f"{number}.xsd" for number, part in enumerate(parts)}
    for part in parts:
        for reference in part.iter(f"{XSD}import"):
            reference.set("schemaLocation", paths[reference.get("namespace")].as_uri())
        namespace = part.get("targetNamespace")
        paths[namespace].write_bytes(etree.tostring(part))
        etree.SubElement(
            schema, f"{XSD}import", namespace=namespace, schemaLocation=paths[namespace].as_uri()
        )
    return etree.XMLSchema(schema)


def create_service(wsdl, binding, address, plugins=()):
    """A zeep service at the sandbox, whose session can reach nothing else."""
    transport = zeep.Transport()
    session = transport.session
    session.trust_env = False
    session.mount(address, session.adapters.pop("http://"))
    del session.adapters["https://"]
    return zeep.Client(str(wsdl), transport=transport, plugins=list(plugins)).create_service(binding, address)


def build_signed_login_request(identity, name):
    now, margin = datetime.now(UTC).replace(microsecond=0), timedelta(minutes=5)
    request = (
        f'<loginTicketRequest version="1.0"><header><uniqueId>1</uniqueId>'
        f"<generationTime>{(now - margin).isoformat()}</generationTime>"
        f"<expirationTime>{(now + margin).isoformat()}</expirationTime>"
        f"</header><service>{name}</service></loginTicketRequest>"
    )
    certificate = x509.load_pem_x509_certificate(identity["certificate_pem"].encode())
    key = serialization.load_pem_private_key(identity["private_key_pem"].encode(), None)
    signer = pkcs7.PKCS7SignatureBuilder(request.encode()).add_signer(certificate, key, hashes.SHA256())
    return b64encode(signer.sign(serialization.Encoding.DER, [pkcs7.PKCS7Options.Binary])).decode()


def log_in(wsdl_directory, sandbox, identity, name):
    """The token, the sign and the CUIT for the service of that name."""
    wsaa = create_service(
        wsdl_directory / "wsaa.wsdl", f"{WSAA}LoginCmsSoapBinding", f"{sandbox.url()}/ws/services/LoginCms"
    )
    ticket = etree.fromstring(wsaa.loginCms(build_signed_login_request(identity, name)).encode())
    return ticket.findtext(".//token"), ticket.findtext(".//sign"), int(TAX_ID)


def build_wsfe_detail(number):
    """Today's class B sale of 121 pesos."""
    return dict.fromkeys(["DocNro", "ImpTotConc", "ImpOpEx", "ImpTrib"], 0) | {
        "Concepto": 1,
        "DocTipo": 99,
        "CbteDesde": number,
        "CbteHasta": number,
        "CbteFch": f"{datetime.now(ARGENTINA):%Y%m%d}",
        "ImpTotal": 121,
        "ImpNeto": 100,
        "ImpIVA": 21,
        "MonId": "PES",
        "MonCotiz": 1,
        "CondicionIVAReceptorId": 5,
        "Iva": {"AlicIva": [{"Id": 5, "BaseImp": 100, "Importe": 21}]},
    }
