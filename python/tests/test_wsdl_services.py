"""The sandbox's other ARCA services, called by zeep, with every reply validated against its WSDL."""

from datetime import datetime, timedelta
from decimal import Decimal

import pytest
import zeep
from lxml import etree
from support import TAX_ID, send_command
from wsdl import ARGENTINA, build_wsfe_detail, create_service, load_schema, log_in

# The WSDL, its binding and the path of each service.
SERVICES = {
    "wsfe": ("wsfev1", "ServiceSoap", "/wsfev1/service.asmx"),
    "wsfex": ("wsfexv1", "ServiceSoap", "/wsfexv1/service.asmx"),
    "wsmtxca": ("wsmtxca", "MTXCAServiceSoap11Binding", "/wsmtxca/services/MTXCAService"),
    "ws_sr_constancia_inscripcion": (
        "padron-a5-constancia",
        "PersonaServiceA5SoapBinding",
        "/sr-padron/webservices/personaServiceA5",
    ),
}


class ValidReplies(zeep.Plugin):
    def __init__(self, schema):
        self.schema = schema

    def ingress(self, envelope, http_headers, operation):
        payload = envelope.find("{*}Body")[0]
        if etree.QName(payload).localname != "Fault":
            self.schema.assertValid(payload)
        return envelope, http_headers


@pytest.fixture
def connect(wsdl_directory, sandbox, identity, tmp_path):
    """Returns a function that creates a service and its credentials."""

    def connect(name):
        file, binding, path = SERVICES[name]
        wsdl = wsdl_directory / f"{file}.wsdl"
        namespace = etree.parse(wsdl).getroot().get("targetNamespace")
        plugin = ValidReplies(load_schema(wsdl_directory, [file], tmp_path))
        client = create_service(wsdl, f"{{{namespace}}}{binding}", sandbox.url() + path, [plugin])
        fields = (
            ["Token", "Sign", "Cuit"] if path.endswith(".asmx") else ["token", "sign", "cuitRepresentada"]
        )
        return client, dict(zip(fields, log_in(wsdl_directory, sandbox, identity, name), strict=True))

    return connect


@pytest.fixture
def today():
    return datetime.now(ARGENTINA).date()


def get_half_month(day):
    return day.year * 100 + day.month, 1 if day.day <= 15 else 2


def get_only_authorization_code(sandbox):
    [voucher] = send_command(sandbox, "vouchers")
    return voucher["authorization_code"]


def build_itemized_voucher(day):
    item = {"unidadesMtx": 1, "codigoMtx": "7790001001054", "descripcion": "Yerba", "cantidad": 2}
    item |= {"codigoUnidadMedida": 7, "precioUnitario": "60.5", "codigoCondicionIVA": 5, "importeItem": 121}
    key = {"codigoTipoComprobante": 6, "numeroPuntoVenta": 4, "numeroComprobante": 1}
    return key, key | {
        "fechaEmision": day,
        "condicionIVAReceptor": 5,
        "importeGravado": 100,
        "importeSubtotal": 100,
        "importeTotal": 121,
        "codigoMoneda": "PES",
        "cotizacionMoneda": 1,
        "codigoConcepto": 1,
        "arrayItems": {"item": [item]},
        "arraySubtotalesIVA": {"subtotalIVA": [{"codigo": 5, "importe": 21}]},
    }


def test_wsfex_authorizes_and_returns_export_invoice(connect, sandbox):
    wsfex, auth = connect("wsfex")
    key = {"Cbte_tipo": 19, "Punto_vta": 7, "Cbte_nro": 1}
    assert wsfex.FEXGetCMP(auth, key).FEXErr.ErrCode == 1020
    item = {"Pro_ds": "Vino añejo", "Pro_qty": 2, "Pro_umed": 7, "Pro_precio_uni": 125}
    export = {
        "Id": wsfex.FEXGetLast_ID(auth).FEXResultGet.Id + 1,
        "Cbte_Tipo": 19,
        "Punto_vta": 7,
        "Cbte_nro": 1,
        "Tipo_expo": 1,
        "Permiso_existente": "N",
        "Dst_cmp": 203,
        "Cliente": "Cliente",
        "Cuit_pais_cliente": 55000000050,
        "Domicilio_cliente": "Rua 1",
        "Moneda_Id": "DOL",
        "Moneda_ctz": wsfex.FEXGetPARAM_Ctz(auth, "DOL").FEXResultGet.Mon_ctz,
        "Imp_total": 250,
        "Forma_pago": "Giro",
        "Incoterms": "FOB",
        "Idioma_cbte": 1,
        "Items": {"Item": [item | {"Pro_bonificacion": 0, "Pro_total_item": 250}]},
    }
    cae = wsfex.FEXAuthorize(auth, export).FEXResultAuth.Cae
    copy = wsfex.FEXGetCMP(auth, key).FEXResultGet
    assert (cae, copy.Cae, copy.Items.Item[0].Pro_ds) == (
        get_only_authorization_code(sandbox),
        cae,
        "Vino a¿ejo",
    )
    assert wsfex.FEXGetLast_CMP(auth | {"Pto_venta": 7, "Cbte_Tipo": 19}).FEXResult_LastCMP.Cbte_nro == 1
    send_command(sandbox, "use_export_id", tax_id=TAX_ID, id=2)
    assert wsfex.FEXGetCMP(auth, key | {"Punto_vta": 99998}).FEXResultGet.Id == 2


def test_wsmtxca_authorizes_and_returns_itemized_voucher(connect, sandbox, today):
    wsmtxca, auth = connect("wsmtxca")
    key, sale = build_itemized_voucher(today)
    cae = wsmtxca.autorizarComprobante(auth, sale).comprobanteResponse.CAE
    copy = wsmtxca.consultarComprobante(auth, key).comprobante
    assert str(cae) == str(copy.codigoAutorizacion) == get_only_authorization_code(sandbox)
    assert str(copy.arrayItems.item[0].cantidad) == "2.000000"
    assert wsmtxca.autorizarComprobante(auth, sale).arrayErrores.codigoDescripcion[0].codigo == 102
    send_command(sandbox, "add_voucher", tax_id=TAX_ID, point_of_sale=4, voucher_type=1, total="50")
    assert (
        wsmtxca.consultarComprobante(auth, key | {"codigoTipoComprobante": 1}).comprobante.importeTotal == 50
    )


def test_wsfe_grants_caea_and_accepts_report(connect, sandbox, today):
    wsfe, auth = connect("wsfe")
    caea = wsfe.FECAEASolicitar(auth, *get_half_month(today)).ResultGet.CAEA
    assert wsfe.FECAEASolicitar(auth, *get_half_month(today)).Errors.Err[0].Code == 15008
    assert caea == wsfe.FECAEAConsultar(auth, *get_half_month(today)).ResultGet.CAEA
    sales = [
        build_wsfe_detail(number) | {"CAEA": caea, "CbteFchHsGen": f"{today:%Y%m%d}000000"}
        for number in (1, 3)
    ]
    report = {"FeCabReq": {"CantReg": 2, "PtoVta": 1, "CbteTipo": 6}, "FeDetReq": {"FECAEADetRequest": sales}}
    assert wsfe.FECAEARegInformativo(auth, report).FeCabResp.Resultado == "P"
    copy = wsfe.FECompConsultar(auth, {"CbteTipo": 6, "CbteNro": 1, "PtoVta": 1}).ResultGet
    assert (copy.EmisionTipo, copy.CodAutorizacion) == ("CAEA", get_only_authorization_code(sandbox))
    assert [wsfe.FECAEASinMovimientoInformar(auth, point, caea).Resultado for point in (1, 2)] == ["R", "A"]


def test_wsmtxca_grants_caea_and_accepts_report(connect, sandbox, today):
    wsmtxca, auth = connect("wsmtxca")
    period, half = get_half_month(today)
    caea = wsmtxca.solicitarCAEA(auth, {"periodo": period, "orden": half}).CAEAResponse.CAEA
    assert wsmtxca.consultarCAEA(auth, caea).CAEAResponse.periodo == period
    assert caea == wsmtxca.consultarCAEAEntreFechas(auth, today, today).arrayCAEAResponse.CAEAResponse[0].CAEA
    key, sale = build_itemized_voucher(today)
    sale |= {
        "codigoTipoAutorizacion": "A",
        "codigoAutorizacion": caea,
        "fechaHoraGen": datetime.now(ARGENTINA),
    }
    assert [wsmtxca.informarComprobanteCAEA(auth, sale).resultado for _ in range(2)] == ["A", "R"]
    assert wsmtxca.consultarComprobante(auth, key).comprobante.codigoTipoAutorizacion == "A"
    assert [wsmtxca.informarCAEANoUtilizadoPtoVta(auth, caea, point).resultado for point in (4, 5)] == [
        "R",
        "A",
    ]
    assert send_command(sandbox, "caeas") == [
        {"tax_id": TAX_ID, "code": str(caea), "period": period, "half": half, "unused_points_of_sale": [5]}
    ]


def test_padron_returns_taxpayers(connect, sandbox):
    padron, auth = connect("ws_sr_constancia_inscripcion")
    assert padron.dummy().appserver == "OK"
    known = {30000000007: "registered", 20333333334: "monotributo", 20444444445: "error"}
    for cuit, status in known.items():
        send_command(
            sandbox, "add_taxpayer", tax_id=str(cuit), name="SUR SA", vat_status=status, address="MAIPU 1"
        )
    company = padron.getPersona_v2(**auth, idPersona=30000000007).datosGenerales
    assert (company.razonSocial, company.domicilioFiscal.direccion) == ("SUR SA", "MAIPU 1")
    people = padron.getPersonaList_v2(**auth, idPersona=[*known, 20555555556]).persona
    assert [person.errorConstancia is None for person in people] == [True, True, False, False]
    with pytest.raises(zeep.exceptions.Fault, match="No existe persona"):
        padron.getPersona_v2(**auth, idPersona=20555555556)


def test_parameter_tables_match_schema(connect, sandbox, today):
    (wsfe, wsfe_auth), (wsfex, wsfex_auth), (wsmtxca, auth) = map(connect, ["wsfe", "wsfex", "wsmtxca"])
    for number, name in enumerate(["wsfe", "wsfex", "wsmtxca"], 1):
        send_command(sandbox, "add_point_of_sale", tax_id=TAX_ID, number=number, service=name, caea=False)
    kinds = ["Cbte", "Concepto", "Doc", "Iva", "Monedas", "Opcional", "Tributos", "Paises"]
    for name in [f"Tipos{kind}" for kind in kinds] + ["PtosVenta", "CondicionIvaReceptor"]:
        assert wsfe[f"FEParamGet{name}"](wsfe_auth).ResultGet, name
    kinds = ["MON", "Cbte_Tipo", "Tipo_Expo", "Incoterms", "Idiomas", "UMed", "DST_pais", "DST_CUIT"]
    for name in [*kinds, "Opcionales", "PtoVenta"]:
        assert wsfex[f"FEXGetPARAM_{name}"](wsfex_auth).FEXResultGet, name
    kinds = ["TiposComprobante", "TiposDocumento", "AlicuotasIVA", "CondicionesIVA", "Monedas"]
    for name in [*kinds, "UnidadesMedida", "TiposTributo", "PuntosVenta"]:
        assert wsmtxca[f"consultar{name}"](auth)[f"array{name}"], name
    conditions = wsmtxca.consultarCondicionesIVAReceptor(auth, {"codigoTipoComprobante": 1})
    assert [row.codigo for row in conditions.arrayCondicionesIVAReceptor.codigoDescripcion] == [1, 6, 13, 16]

    send_command(sandbox, "set_exchange_rate", currency="060", rate="1300.5")
    monday = today - timedelta(days=today.weekday())
    assert wsmtxca.consultarCotizacionMoneda(auth, "060", monday).cotizacionMoneda == Decimal("1300.5")
    assert wsfe.FEParamGetCotizacion(wsfe_auth, "060").ResultGet.MonCotiz == 1300.5
    assert wsfex.FEXDummy().AppServer == wsmtxca.dummy().appserver == "OK"
