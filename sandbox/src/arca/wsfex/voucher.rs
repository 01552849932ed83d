//! An export voucher as received in a request and returned by a query.

use jiff::civil::Date;

use crate::arca::calendar::format_date;
use crate::arca::detail::Detail;
use crate::arca::record::FieldType::{List, Number, Text};
use crate::arca::record::{INT, LONG, SHORT, Schema, XmlRecord, optional, required};
use crate::arca::rules::{ANONYMOUS, CUIT};
use crate::arca::store::VoucherEntry;

/// `ClsFEXGetCMPR`. A request has the same fields without the result, and spells the type `Cbte_Tipo`.
pub(super) const SCHEMA: Schema = &[
    required("Id", LONG),
    optional("Fecha_cbte", Text),
    required("Cbte_tipo", SHORT),
    required("Punto_vta", INT),
    required("Cbte_nro", LONG),
    required("Tipo_expo", SHORT),
    optional("Permiso_existente", Text),
    optional("Permisos", List("Permiso", &[optional("Id_permiso", Text), required("Dst_merc", INT)])),
    required("Dst_cmp", SHORT),
    optional("Cliente", Text),
    required("Cuit_pais_cliente", LONG),
    optional("Domicilio_cliente", Text),
    optional("Id_impositivo", Text),
    optional("Moneda_Id", Text),
    required("Moneda_ctz", Number),
    optional("CanMisMonExt", Text),
    optional("Obs_comerciales", Text),
    required("Imp_total", Number),
    optional("Obs", Text),
    optional("Cmps_asoc", List("Cmp_asoc", ASSOCIATED)),
    optional("Forma_pago", Text),
    optional("Incoterms", Text),
    optional("Incoterms_Ds", Text),
    required("Idioma_cbte", SHORT),
    optional("Items", List("Item", ITEM)),
    optional("Fch_venc_Cae", Text),
    optional("Cae", Text),
    optional("Resultado", Text),
    optional("Motivos_Obs", Text),
    optional("Opcionales", List("Opcional", &[optional("Id", Text), optional("Valor", Text)])),
    optional("Fecha_pago", Text),
    optional("Actividades", List("Actividad", &[required("Id", LONG)])),
];
const ASSOCIATED: Schema = &[
    required("Cbte_tipo", SHORT),
    required("Cbte_punto_vta", INT),
    required("Cbte_nro", LONG),
    required("Cbte_cuit", LONG),
];
const ITEM: Schema = &[
    optional("Pro_codigo", Text),
    optional("Pro_ds", Text),
    required("Pro_qty", Number),
    required("Pro_umed", INT),
    required("Pro_precio_uni", Number),
    required("Pro_bonificacion", Number),
    required("Pro_total_item", Number),
];

pub(super) fn build_detail(record: &XmlRecord, date: Date) -> Detail {
    let (number, buyer_id) =
        (record.parse_or_default("Cbte_nro"), record.parse_or_default("Cuit_pais_cliente"));
    Detail {
        buyer_id_type: if buyer_id == 0 { ANONYMOUS } else { CUIT },
        buyer_id,
        first_number: number,
        last_number: number,
        date: format_date(date),
        total: record.get_amount("Imp_total"),
        currency: record.parse_or_default("Moneda_Id"),
        ..Detail::default()
    }
}

/// The voucher as a query returns it.
pub(super) fn build_query_record(entry: &VoucherEntry) -> XmlRecord {
    let sent = entry.record.clone().unwrap_or_default().with_default("Incoterms_Ds", 0);
    let texts = ["Id_impositivo", "Obs_comerciales", "Obs", "Forma_pago", "Incoterms"];
    let mut record = texts.iter().fold(sent, |record, name| record.with_default(name, ""));
    record.map_values(replace_non_ascii);
    record
        .with("Fecha_cbte", format_date(entry.date))
        .with("Cbte_tipo", entry.series.voucher_type)
        .with("Punto_vta", entry.series.point_of_sale)
        .with("Cbte_nro", entry.detail.first_number)
        .with("Fch_venc_Cae", format_date(entry.expiry()))
        .with("Cae", entry.code)
        .with("Resultado", "A")
        .with("Motivos_Obs", "")
}

/// Replaces each run of non-ASCII characters with one `¿`, as ARCA's database does.
fn replace_non_ascii(text: &str) -> String {
    let mut characters: Vec<_> =
        text.chars().map(|character| if character.is_ascii() { character } else { '¿' }).collect();
    characters.dedup_by(|next, previous| (*next, *previous) == ('¿', '¿'));
    characters.into_iter().collect()
}

/// An external system's sale of goods.
pub(in crate::arca) fn build_external_record(id: i64, detail: &Detail) -> XmlRecord {
    let item =
        XmlRecord::default().with("Pro_ds", "Venta de otro sistema").with("Pro_total_item", detail.total);
    XmlRecord::default()
        .with("Id", id)
        .with("Tipo_expo", 1)
        .with("Permiso_existente", "N")
        .with("Dst_cmp", 225)
        .with("Cliente", "Cliente de otro sistema")
        .with("Domicilio_cliente", "Calle Ficticia 1")
        .with("Id_impositivo", "XX00000000")
        .with("Moneda_Id", &detail.currency)
        .with("Moneda_ctz", 1)
        .with("Imp_total", detail.total)
        .with("Idioma_cbte", 1)
        .with_list("Items", vec![item])
}
