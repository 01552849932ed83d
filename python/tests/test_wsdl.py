"""Our requests, and the sandbox, against ARCA's own WSDLs."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

import pytest
from lxml import etree
from support import build_arca_issuer, build_invoice, build_line, send_command, wait_until
from wsdl import ARGENTINA, WSFE, build_wsfe_detail, create_service, load_schema, log_in

from talonario import (
    ArcaBuyer,
    ArcaCredit,
    ArcaExport,
    ArcaFce,
    ArcaOptional,
    ArcaPeriod,
    ArcaPermit,
    ArcaSale,
    ArcaService,
    ArcaTable,
    ArcaTax,
    Invalid,
)

COMPANY = ArcaBuyer(id_type="cuit", id="30000000007", vat_status="registered")


@pytest.fixture
def schema(wsdl_directory, tmp_path):
    return load_schema(
        wsdl_directory, ["wsaa", "wsfev1", "wsfexv1", "wsmtxca", "padron-a5-constancia"], tmp_path
    )


def list_requests(sandbox):
    bodies = [
        etree.fromstring(item["body"].encode()).find("{*}Body") for item in send_command(sandbox, "requests")
    ]
    return [request for body in bodies for request in body]


def validate_requests(schema, sandbox):
    """Validates every request against `schema`, and returns the names of all their elements."""
    requests = list_requests(sandbox)
    for request in requests:
        schema.assertValid(request)
    return {etree.QName(item).localname for request in requests for item in request.iter()}


def build_invoice_variants():
    today = datetime.now(ARGENTINA).date()
    period = ArcaPeriod(start=today - timedelta(days=30), end=today)
    fce = ArcaFce(cbu="0" * 21 + "1", alias="mi.cuenta", transfer="sca")
    return [
        build_invoice(),
        build_invoice(
            buyer=COMPANY, lines=[build_line(vat=vat) for vat in ("21", "10.5", "0", "exempt", "untaxed")]
        ),
        build_invoice(buyer=ArcaBuyer(id_type="dni", id="12345678"), discount=100),
        build_invoice(concept="services", service_period=period, payment_due=today),
        build_invoice(
            other_taxes=[ArcaTax(id=2, rate=3), ArcaTax(id=99, description="Tasa <única> & más", amount=5)]
        ),
        build_invoice(currency="USD", exchange_rate="1450.5"),
        build_invoice(currency="USD", exchange_rate="1450.5", paid_in_currency=True),
        build_invoice(kind="debit_note", associated_period=period),
        build_invoice(buyer=COMPANY, fce=fce, payment_due=today),
    ]


def test_wsfe_requests_match_schema(schema, client, directory, arca, sandbox):
    documents = [arca.issue(f"sale-{key}", item) for key, item in enumerate(build_invoice_variants())]
    documents.append(
        arca.issue("optional", build_invoice(buyer=COMPANY, optionals=[ArcaOptional(id="5", value="02")]))
    )
    documents += [arca.credit("whole", "sale-0"), arca.credit("fce", "sale-8")]
    documents.append(arca.credit("part", "sale-1", ArcaCredit(lines=[build_line(quantity=1)])))
    batch = arca.issue_many([ArcaSale(key=f"many-{key}", invoice=build_invoice()) for key in range(3)])
    documents += [outcome.document for outcome in batch]
    send_command(sandbox, "script", operation="FECAESolicitar", kind="drop_reply")
    documents.append(arca.issue("asked about", build_invoice()))
    monotributo_arca = client.arca(build_arca_issuer(directory, vat_status="monotributo"))
    documents.append(monotributo_arca.issue("class C", build_invoice(lines=[build_line(vat=None)])))
    assert [document for document in documents if not document.deliverable] == []

    requests = list_requests(sandbox)
    operations = {"loginCms", "FECompUltimoAutorizado", "FECAESolicitar", "FECompConsultar"}
    parts = {"Iva", "Tributos", "Opcionales", "CbtesAsoc", "PeriodoAsoc", "FchServDesde", "CanMisMonExt"}
    assert operations | parts <= validate_requests(schema, sandbox)
    assert {"1", "3", "6", "7", "8", "11", "201", "203"} <= {
        request.findtext(".//{*}CbteTipo") for request in requests
    }
    assert "3" in {request.findtext(".//{*}CantReg") for request in requests}


def test_wsmtxca_requests_match_schema(schema, arca, sandbox):
    send_command(sandbox, "script", operation="autorizarComprobante", kind="drop_reply")
    for key, invoice in enumerate(build_invoice_variants()):
        lines = [replace(item, gtin="7790001001054", code="A&B", discount=1) for item in invoice.lines]
        assert arca.issue(f"sale-{key}", replace(invoice, itemized=True, lines=lines)).deliverable
    assert all(arca.credit(f"note-{key}", f"sale-{key}").deliverable for key in (0, 1, 6, 8))
    parts = {
        "otroTributo",
        "datoAdicional",
        "comprobanteAsociado",
        "periodoComprobantesAsociados",
        "importeIVA",
    }
    assert parts | {"consultarComprobanteRequest"} <= validate_requests(schema, sandbox)


def test_wsfex_requests_match_schema(schema, arca, sandbox):
    terms = ArcaExport(country=203, customer_name="São & Cia", customer_address="Rua 1", payment_terms="30 d")
    services = replace(terms, customer_tax_id="12", language="portuguese", remarks="<nota>")
    permits = [ArcaPermit(id="27001EC01000123A")]
    goods = replace(
        terms, country_cuit="55000000050", incoterms="FOB", incoterms_place="Rosario", permits=permits
    )
    send_command(sandbox, "script", operation="FEXAuthorize", kind="drop_reply")
    for concept, export in [("goods", goods), ("services", services), ("mixed", services)]:
        invoice = build_invoice(
            concept=concept, export=export, lines=[build_line(vat=None, code="A")], discount=5, currency="USD"
        )
        assert arca.issue(concept, invoice).deliverable
        assert arca.credit(f"note on {concept}", concept).deliverable
    parts = {"Permiso", "Cmp_asoc", "Fecha_pago", "FEXGetLast_ID", "FEXGetCMP", "FEXGetPARAM_Ctz"}
    assert parts <= validate_requests(schema, sandbox)


def test_query_requests_match_schema(schema, arca, sandbox):
    answered_count = 0
    for queries in map(arca.queries, ArcaService):
        assert queries.servers().database
        assert queries.exchange_rate("USD").rate > 0
        assert queries.points_of_sale() == []
        for table in ArcaTable:
            with suppress(Invalid):
                answered_count += bool(queries.table(table))
    assert answered_count == 24
    assert not any(
        item.found for item in [arca.taxpayer(COMPANY.id), *arca.taxpayers([COMPANY.id, "20333333334"])]
    )
    assert {"getPersona_v2", "getPersonaList_v2", "FEXDummy"} <= validate_requests(schema, sandbox)


def test_caea_requests_match_schema(schema, client, directory, sandbox):
    arca = client.arca(
        build_arca_issuer(directory, contingency_point_of_sale=8, itemized_contingency_point_of_sale=9)
    )
    for operation in ("FECAEASolicitar", "solicitarCAEA"):
        send_command(sandbox, "script", operation=operation, kind="drop_reply")
    wait_until(lambda: client.run_due().next_due_in_ms > 1_000)
    send_command(sandbox, "set_down", down=True)
    itemized = build_invoice(point_of_sale=2, itemized=True, lines=[build_line(gtin="7790001001054")])
    assert [arca.issue(str(key), item).series for key, item in enumerate([build_invoice(), itemized])] == [
        "8",
        "9",
    ]
    send_command(sandbox, "set_down", down=False)
    assert client.run_until_idle().pending == 0
    reports = {"FECAEARegInformativo", "informarComprobanteCAEARequest"}
    assert reports | {"FECAEAConsultar", "consultarCAEAEntreFechasRequest"} <= validate_requests(
        schema, sandbox
    )


def test_schema_with_reordered_element_rejects_request(schema, arca, sandbox):
    arca.issue("sale", build_invoice())
    request = list_requests(sandbox)[-1]
    assert schema.validate(request)
    total = request.find(".//{*}ImpTotal")
    total.getparent().append(total)
    assert not schema.validate(request)


def test_zeep_client_gets_cae_from_sandbox(wsdl_directory, sandbox, identity):
    wsfe = create_service(
        wsdl_directory / "wsfev1.wsdl", f"{WSFE}ServiceSoap", f"{sandbox.url()}/wsfev1/service.asmx"
    )
    auth = dict(
        zip(["Token", "Sign", "Cuit"], log_in(wsdl_directory, sandbox, identity, "wsfe"), strict=True)
    )
    number = wsfe.FECompUltimoAutorizado(auth, 1, 6).CbteNro + 1
    detail = build_wsfe_detail(number)
    header = {"CantReg": 1, "PtoVta": 1, "CbteTipo": 6}
    reply = wsfe.FECAESolicitar(auth, {"FeCabReq": header, "FeDetReq": {"FECAEDetRequest": [detail]}})

    [result], [voucher] = reply.FeDetResp.FECAEDetResponse, send_command(sandbox, "vouchers")
    assert (result.Resultado, result.CAE) == ("A", voucher["authorization_code"])
    copy = wsfe.FECompConsultar(auth, {"CbteTipo": 6, "CbteNro": number, "PtoVta": 1}).ResultGet
    assert (copy.CodAutorizacion, copy.ImpTotal) == (result.CAE, 121)
