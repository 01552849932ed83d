//! WSFEXv1's requests, in the order of its schema. The spelling of a name changes from one to the next.

use rust_decimal::Decimal;

use crate::arca::calendar::format_compact_date;
use crate::arca::codes;
use crate::arca::invoice::items::{Item, Price};
use crate::arca::invoice::payload::Voucher;
use crate::arca::invoice::regimes::{ArcaExport, ArcaLanguage};
use crate::encoding::xml::XmlWriter;
use crate::journal::Series;
use crate::journal::sequence::NumberedDocument;

pub(super) fn write_last_number_query(xml: &mut XmlWriter, series: &Series) {
    xml.write_text("Pto_venta", &series.name);
    xml.write_text("Cbte_Tipo", series.voucher_type);
}

pub(super) fn write_lookup(xml: &mut XmlWriter, series: &Series, number: i64) {
    xml.write_element("Cmp", |xml| {
        xml.write_text("Cbte_tipo", series.voucher_type);
        xml.write_text("Punto_vta", &series.name);
        xml.write_text("Cbte_nro", number);
    });
}

pub(in crate::arca) fn write_submission(
    xml: &mut XmlWriter,
    id: i64,
    series: &Series,
    NumberedDocument { number, date, content }: &NumberedDocument,
) {
    let voucher = Voucher::parse_payload(&content.payload);
    let (export, is_invoice) = (
        voucher.export.as_ref().expect("a class E voucher has export data"),
        !voucher.get_voucher_type().is_note(),
    );
    xml.write_element("Cmp", |xml| {
        xml.write_text("Id", id);
        xml.write_text("Fecha_cbte", format_compact_date(*date));
        xml.write_text("Cbte_Tipo", series.voucher_type);
        xml.write_text("Punto_vta", &series.name);
        xml.write_text("Cbte_nro", number);
        xml.write_text("Tipo_expo", voucher.concept);
        write_permits(xml, export, is_invoice && voucher.concept == codes::GOODS_ID);
        xml.write_text("Dst_cmp", export.country);
        xml.write_text("Cliente", &export.customer_name);
        xml.write_text("Cuit_pais_cliente", voucher.buyer_id);
        xml.write_text("Domicilio_cliente", &export.customer_address);
        xml.write_optional("Id_impositivo", export.customer_tax_id.as_ref());
        xml.write_text("Moneda_Id", &voucher.currency);
        xml.write_text("Moneda_ctz", voucher.exchange_rate);
        xml.write_optional("CanMisMonExt", voucher.get_same_currency_flag().filter(|_| is_invoice));
        xml.write_optional("Obs_comerciales", export.remarks.as_ref());
        xml.write_text("Imp_total", voucher.totals.total);
        xml.write_list("Cmps_asoc", "Cmp_asoc", &voucher.associated, |xml, reference| {
            xml.write_text("Cbte_tipo", reference.voucher_type);
            xml.write_text("Cbte_punto_vta", reference.point_of_sale);
            xml.write_text("Cbte_nro", reference.number);
            xml.write_optional("Cbte_cuit", voucher.seller.as_ref().map(|seller| &seller.tax_id));
        });
        xml.write_optional("Forma_pago", export.payment_terms.as_ref());
        xml.write_optional("Incoterms", export.incoterms.as_ref());
        xml.write_optional("Incoterms_Ds", export.incoterms_place.as_ref());
        xml.write_text("Idioma_cbte", export.language.unwrap_or(ArcaLanguage::Spanish) as i32 + 1);
        xml.write_list("Items", "Item", &voucher.items, write_item);
        xml.write_list("Opcionales", "Opcional", &voucher.optionals, |xml, optional| {
            xml.write_text("Id", optional.id.trim());
            xml.write_text("Valor", &optional.value);
        });
        xml.write_optional("Fecha_pago", voucher.get_payment_due(*date).map(format_compact_date));
    });
}

fn write_permits(xml: &mut XmlWriter, export: &ArcaExport, ships_goods: bool) {
    // The schema makes this element optional, but the service requires it.
    let mark = if export.permits.is_empty() { "N" } else { "S" };
    xml.write_text("Permiso_existente", if ships_goods { mark } else { "" });
    xml.write_list("Permisos", "Permiso", &export.permits, |xml, permit| {
        xml.write_text("Id_permiso", &permit.id);
        xml.write_text("Dst_merc", permit.country.unwrap_or(export.country));
    });
}

fn write_item(xml: &mut XmlWriter, item: &Item) {
    let none = Price { quantity: Decimal::ZERO, unit_price: Decimal::ZERO, discount: Decimal::ZERO };
    let price = item.price.as_ref().unwrap_or(&none);
    xml.write_optional("Pro_codigo", item.code.as_ref());
    xml.write_text("Pro_ds", &item.description);
    xml.write_text("Pro_qty", price.quantity);
    xml.write_text("Pro_umed", item.unit);
    xml.write_text("Pro_precio_uni", price.unit_price);
    xml.write_text("Pro_bonificacion", price.discount);
    xml.write_text("Pro_total_item", item.amount);
}
