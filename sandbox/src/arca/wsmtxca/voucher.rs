//! `ComprobanteType`: a voucher as received in a request and returned by a query.

use jiff::civil::Date;

use crate::arca::calendar::format_date;
use crate::arca::detail::{Associated, Detail, Tax};
use crate::arca::record::FieldType::{self, Day, Group, Integer, List, Signed, Text, Time, Unsigned};
use crate::arca::record::{Field, INT, LONG, SHORT, Schema, XmlRecord, optional, required};
use crate::arca::rules::{ANONYMOUS, CUIT};
use crate::arca::store::{MAX_NUMBER, VoucherEntry};

const AMOUNT: FieldType = Signed(2);
const TYPE: Field = required("codigoTipoComprobante", SHORT);
const POINT_OF_SALE: Field = required("numeroPuntoVenta", Integer(1, 99_998));
const NUMBER: Field = required("numeroComprobante", Integer(1, MAX_NUMBER));

pub(super) const KEY: Schema = &[TYPE, POINT_OF_SALE, NUMBER];
pub(super) const SCHEMA: Schema = &[
    TYPE,
    POINT_OF_SALE,
    NUMBER,
    optional("fechaEmision", Day),
    optional("codigoTipoAutorizacion", Text),
    optional("codigoAutorizacion", LONG),
    optional("fechaVencimiento", Day),
    optional("codigoTipoDocumento", SHORT),
    optional("numeroDocumento", LONG),
    optional("condicionIVAReceptor", SHORT),
    optional("importeGravado", AMOUNT),
    optional("importeNoGravado", AMOUNT),
    optional("importeExento", AMOUNT),
    required("importeSubtotal", AMOUNT),
    optional("importeOtrosTributos", Unsigned(2)),
    required("importeTotal", Unsigned(2)),
    required("codigoMoneda", Text),
    optional("cotizacionMoneda", Signed(6)),
    optional("cancelaEnMismaMonedaExtranjera", Text),
    optional("observaciones", Text),
    required("codigoConcepto", SHORT),
    optional("fechaServicioDesde", Day),
    optional("fechaServicioHasta", Day),
    optional("fechaVencimientoPago", Day),
    optional("fechaHoraGen", Time),
    optional("arrayComprobantesAsociados", List("comprobanteAsociado", ASSOCIATED)),
    optional(
        "periodoComprobantesAsociados",
        Group(&[required("fechaDesde", Day), required("fechaHasta", Day)]),
    ),
    optional("arrayOtrosTributos", List("otroTributo", TAX)),
    required("arrayItems", List("item", ITEM)),
    optional(
        "arraySubtotalesIVA",
        List("subtotalIVA", &[required("codigo", SHORT), required("importe", AMOUNT)]),
    ),
    optional("arrayDatosAdicionales", List("datoAdicional", EXTRA)),
    optional("arrayCompradores", List("comprador", BUYER)),
    optional("arrayActividades", List("actividad", &[required("codigo", LONG)])),
];
const ASSOCIATED: Schema =
    &[TYPE, POINT_OF_SALE, NUMBER, optional("cuit", LONG), optional("fechaEmision", Day)];
const TAX: Schema = &[
    required("codigo", SHORT),
    optional("descripcion", Text),
    required("baseImponible", Unsigned(2)),
    required("importe", Unsigned(2)),
];
const ITEM: Schema = &[
    optional("unidadesMtx", INT),
    optional("codigoMtx", Text),
    optional("codigo", Text),
    required("descripcion", Text),
    optional("cantidad", Unsigned(6)),
    required("codigoUnidadMedida", SHORT),
    optional("precioUnitario", Unsigned(6)),
    optional("importeBonificacion", Unsigned(6)),
    required("codigoCondicionIVA", SHORT),
    optional("importeIVA", AMOUNT),
    required("importeItem", AMOUNT),
];
const EXTRA: Schema = &[
    required("t", SHORT),
    optional("c1", Text),
    optional("c2", Text),
    optional("c3", Text),
    optional("c4", Text),
    optional("c5", Text),
    optional("c6", Text),
];
const BUYER: Schema = &[
    required("codigoTipoDocumento", SHORT),
    required("numeroDocumento", LONG),
    required("porcentaje", Unsigned(2)),
];

/// Converts the voucher for the rules shared with WSFEv1.
pub(super) fn build_detail(record: &XmlRecord, date: Date) -> Detail {
    let get_date = |record: &XmlRecord, name| record.parse_field(name).map(format_date);
    let number = record.parse_or_default("numeroComprobante");
    let associated = |other: &XmlRecord| Associated {
        voucher_type: other.parse_or_default("codigoTipoComprobante"),
        point_of_sale: other.parse_or_default("numeroPuntoVenta"),
        number: other.parse_or_default("numeroComprobante"),
        cuit: other.parse_field("cuit"),
        date: get_date(other, "fechaEmision"),
    };
    let tax = |tax: &XmlRecord| Tax {
        id: tax.parse_or_default("codigo"),
        description: tax.get_non_empty_text("descripcion").map(str::to_owned),
        base: tax.get_amount("baseImponible"),
        rate: 0.into(),
        amount: tax.get_amount("importe"),
    };
    let period = record.get_list("periodoComprobantesAsociados").first();
    Detail {
        concept: record.parse_or_default("codigoConcepto"),
        buyer_id_type: record.parse_field("codigoTipoDocumento").unwrap_or(ANONYMOUS),
        buyer_id: record.parse_or_default("numeroDocumento"),
        first_number: number,
        last_number: number,
        date: format_date(date),
        total: record.get_amount("importeTotal"),
        tax_total: record.get_amount("importeOtrosTributos"),
        service_from: get_date(record, "fechaServicioDesde"),
        service_to: get_date(record, "fechaServicioHasta"),
        payment_due: get_date(record, "fechaVencimientoPago"),
        currency: record.parse_or_default("codigoMoneda"),
        exchange_rate: record.parse_field("cotizacionMoneda"),
        paid_in_currency: record.parse_field("cancelaEnMismaMonedaExtranjera"),
        vat_condition: record.parse_field("condicionIVAReceptor"),
        associated: record.get_list("arrayComprobantesAsociados").iter().map(associated).collect(),
        taxes: record.get_list("arrayOtrosTributos").iter().map(tax).collect(),
        optionals: record.get_list("arrayDatosAdicionales").iter().flat_map(to_optionals).collect(),
        period: period.and_then(|period| get_date(period, "fechaDesde").zip(get_date(period, "fechaHasta"))),
        caea: record.parse_field("codigoAutorizacion"),
        ..Detail::default()
    }
}

/// Converts a `datoAdicional` to WSFEv1's optionals. Type 21 yields two: the account and the alias.
fn to_optionals(extra: &XmlRecord) -> Vec<(String, String)> {
    let fields = match extra.get_text("t").unwrap_or_default() {
        "21" => vec![("2101", "c1"), ("2102", "c2")],
        id => vec![(id, "c1")],
    };
    fields.into_iter().filter_map(|(id, field)| Some((id.to_owned(), extra.parse_field(field)?))).collect()
}

/// The voucher as a query returns it, with the fields that ARCA adds.
pub(super) fn build_query_record(entry: &VoucherEntry) -> XmlRecord {
    let sent = entry.record.clone().unwrap_or_default();
    let record =
        entry.detail.exchange_rate.iter().fold(sent, |record, rate| record.with("cotizacionMoneda", rate));
    record
        .with("codigoTipoComprobante", entry.series.voucher_type)
        .with("numeroPuntoVenta", entry.series.point_of_sale)
        .with("numeroComprobante", entry.detail.first_number)
        .with("fechaEmision", entry.date)
        .with("codigoTipoAutorizacion", if entry.is_caea() { "A" } else { "E" })
        .with("codigoAutorizacion", entry.code)
        .with("fechaVencimiento", entry.expiry())
}

/// An external system's sale, as one item at 21 %.
pub(in crate::arca) fn build_external_record(detail: &Detail) -> XmlRecord {
    let is_class_a = detail.buyer_id_type == CUIT;
    let mut item = XmlRecord::default()
        .with("unidadesMtx", 1)
        .with("codigoMtx", "7790001001054")
        .with("descripcion", "Venta de otro sistema")
        .with("cantidad", 1)
        .with("codigoUnidadMedida", 7)
        .with("precioUnitario", if is_class_a { detail.net } else { detail.total })
        .with("codigoCondicionIVA", 5)
        .with("importeItem", detail.total);
    let mut record = XmlRecord::default();
    if is_class_a {
        item = item.with("importeIVA", detail.vat_total);
        record = record.with("codigoTipoDocumento", CUIT).with("numeroDocumento", detail.buyer_id);
    }
    record
        .with("condicionIVAReceptor", detail.vat_condition.unwrap_or_default())
        .with("importeGravado", detail.net)
        .with("importeSubtotal", detail.net)
        .with("importeTotal", detail.total)
        .with("codigoMoneda", &detail.currency)
        .with("codigoConcepto", detail.concept)
        .with_list("arrayItems", vec![item])
        .with_list(
            "arraySubtotalesIVA",
            vec![XmlRecord::default().with("codigo", 5).with("importe", detail.vat_total)],
        )
}
