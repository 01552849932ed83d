//! WSMTXCA's requests, in the order of its schema.

use std::collections::BTreeSet;

use rust_decimal::Decimal;

use crate::arca::codes;
use crate::arca::invoice::items::Item;
use crate::arca::invoice::payload::Voucher;
use crate::arca::invoice::voucher_type::Class;
use crate::encoding::xml::XmlWriter;
use crate::journal::Series;
use crate::journal::sequence::NumberedDocument;

pub(super) fn write_series(xml: &mut XmlWriter, series: &Series) {
    xml.write_text("codigoTipoComprobante", series.voucher_type);
    xml.write_text("numeroPuntoVenta", &series.name);
}

pub(super) fn write_voucher_id(xml: &mut XmlWriter, series: &Series, number: i64) {
    write_series(xml, series);
    xml.write_text("numeroComprobante", number);
}

pub(in crate::arca) fn write_submission(
    xml: &mut XmlWriter,
    series: &Series,
    sent: &NumberedDocument,
    voucher: &Voucher,
) {
    let root = if voucher.caea.is_some() { "comprobanteCAEARequest" } else { "comprobanteCAERequest" };
    xml.write_element(root, |xml| {
        write_voucher_id(xml, series, sent.number);
        xml.write_text("fechaEmision", sent.date);
        if let Some(caea) = &voucher.caea {
            xml.write_text("codigoTipoAutorizacion", "A");
            xml.write_text("codigoAutorizacion", &caea.code);
            xml.write_text("fechaVencimiento", caea.until);
        }
        if voucher.buyer_id_type != codes::NO_ID {
            xml.write_text("codigoTipoDocumento", voucher.buyer_id_type);
            xml.write_text("numeroDocumento", voucher.buyer_id);
        }
        xml.write_optional("condicionIVAReceptor", voucher.buyer_vat_status);
        write_amounts(xml, voucher);
        xml.write_text("codigoConcepto", voucher.concept);
        if let Some(period) = &voucher.service_period {
            xml.write_text("fechaServicioDesde", period.start);
            xml.write_text("fechaServicioHasta", period.end);
        }
        xml.write_optional("fechaVencimientoPago", voucher.get_payment_due(sent.date));
        xml.write_optional(
            "fechaHoraGen",
            voucher.caea.as_ref().map(|caea| caea.issued_at.strftime("%Y-%m-%dT%H:%M:%S")),
        );
        write_associations(xml, voucher);
        xml.write_list("arrayOtrosTributos", "otroTributo", &voucher.totals.tax_amounts, |xml, tax| {
            xml.write_text("codigo", tax.id);
            xml.write_optional("descripcion", tax.description.as_ref());
            xml.write_text("baseImponible", tax.base);
            xml.write_text("importe", tax.amount);
        });
        let shows_vat = voucher.get_voucher_type().class == Class::A;
        xml.write_list("arrayItems", "item", &voucher.items, |xml, item| write_item(xml, item, shows_vat));
        xml.write_list(
            "arraySubtotalesIVA",
            "subtotalIVA",
            &list_vat_subtotals(voucher),
            |xml, (id, amount)| {
                xml.write_text("codigo", id);
                xml.write_text("importe", amount);
            },
        );
        xml.write_list(
            "arrayDatosAdicionales",
            "datoAdicional",
            &list_fce_data(voucher),
            |xml, (kind, first, second)| {
                xml.write_text("t", kind);
                xml.write_text("c1", first);
                xml.write_optional("c2", second.as_ref());
            },
        );
    });
}

fn write_amounts(xml: &mut XmlWriter, voucher: &Voucher) {
    let totals = &voucher.totals;
    xml.write_text("importeGravado", totals.net);
    xml.write_text("importeNoGravado", totals.untaxed);
    xml.write_text("importeExento", totals.exempt);
    xml.write_text("importeSubtotal", totals.net + totals.untaxed + totals.exempt);
    xml.write_optional("importeOtrosTributos", Some(totals.other_taxes).filter(|taxes| !taxes.is_zero()));
    xml.write_text("importeTotal", totals.total);
    xml.write_text("codigoMoneda", &voucher.currency);
    xml.write_text("cotizacionMoneda", voucher.exchange_rate);
    xml.write_optional(
        "cancelaEnMismaMonedaExtranjera",
        voucher.get_same_currency_flag().filter(|_| !voucher.get_voucher_type().is_note()),
    );
}

fn write_associations(xml: &mut XmlWriter, voucher: &Voucher) {
    xml.write_list(
        "arrayComprobantesAsociados",
        "comprobanteAsociado",
        &voucher.associated,
        |xml, reference| {
            xml.write_text("codigoTipoComprobante", reference.voucher_type);
            xml.write_text("numeroPuntoVenta", reference.point_of_sale);
            xml.write_text("numeroComprobante", reference.number);
            xml.write_optional("cuit", voucher.get_reference_cuit(reference));
            xml.write_optional("fechaEmision", reference.date);
        },
    );
    if let Some(period) = &voucher.associated_period {
        xml.write_element("periodoComprobantesAsociados", |xml| {
            xml.write_text("fechaDesde", period.start);
            xml.write_text("fechaHasta", period.end);
        });
    }
}

fn write_item(xml: &mut XmlWriter, item: &Item, shows_vat: bool) {
    if let Some((gtin, units)) = &item.gtin {
        xml.write_text("unidadesMtx", units);
        xml.write_text("codigoMtx", gtin);
    }
    xml.write_optional("codigo", item.code.as_ref());
    xml.write_text("descripcion", &item.description);
    xml.write_optional("cantidad", item.price.as_ref().map(|price| price.quantity));
    xml.write_text("codigoUnidadMedida", item.unit);
    if let Some(price) = &item.price {
        xml.write_text("precioUnitario", price.unit_price);
        xml.write_text("importeBonificacion", price.discount);
    }
    xml.write_optional("codigoCondicionIVA", item.vat_id);
    xml.write_optional("importeIVA", shows_vat.then_some(item.vat));
    xml.write_text("importeItem", item.amount);
}

/// One for each rate above zero that an item has, even if its items cancel out.
fn list_vat_subtotals(voucher: &Voucher) -> Vec<(i32, Decimal)> {
    let ids: BTreeSet<_> =
        voucher.items.iter().filter_map(|item| item.vat_id).filter(|id| *id > codes::ZERO_RATE_ID).collect();
    let amount = |id| {
        voucher.totals.vat_amounts.iter().find(|vat| vat.id == id).map_or(Decimal::ZERO, |vat| vat.amount)
    };
    ids.into_iter().map(|id| (id, amount(id))).collect()
}

fn list_fce_data(voucher: &Voucher) -> Vec<(i32, String, Option<String>)> {
    let data = voucher.fce.iter().flat_map(|fce| {
        let annuls = voucher.get_annulment_flag().map(str::to_owned);
        [(21, fce.cbu.clone(), fce.alias.clone()), (22, annuls, None), (27, fce.get_transfer_option(), None)]
    });
    data.filter_map(|(kind, first, second)| Some((kind, first?, second))).collect()
}
