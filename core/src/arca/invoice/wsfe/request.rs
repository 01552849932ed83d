//! WSFEv1's requests, in the order of its schema.

use crate::arca::calendar::format_compact_date;
use crate::arca::invoice::payload::Voucher;
use crate::encoding::xml::XmlWriter;
use crate::journal::Series;
use crate::journal::sequence::NumberedDocument;

pub(super) fn write_last_number_query(xml: &mut XmlWriter, series: &Series) {
    xml.write_text("PtoVta", &series.name);
    xml.write_text("CbteTipo", series.voucher_type);
}

pub(super) fn write_lookup(xml: &mut XmlWriter, series: &Series, number: i64) {
    xml.write_element("FeCompConsReq", |xml| {
        xml.write_text("CbteTipo", series.voucher_type);
        xml.write_text("CbteNro", number);
        xml.write_text("PtoVta", &series.name);
    });
}

pub(in crate::arca) fn write_submission(
    xml: &mut XmlWriter,
    series: &Series,
    batch: &[NumberedDocument],
    is_report: bool,
) {
    xml.write_element(if is_report { "FeCAEARegInfReq" } else { "FeCAEReq" }, |xml| {
        xml.write_element("FeCabReq", |xml| {
            xml.write_text("CantReg", batch.len());
            xml.write_text("PtoVta", &series.name);
            xml.write_text("CbteTipo", series.voucher_type);
        });
        xml.write_list(
            "FeDetReq",
            if is_report { "FECAEADetRequest" } else { "FECAEDetRequest" },
            batch,
            write_detail,
        );
    });
}

fn write_detail(xml: &mut XmlWriter, NumberedDocument { number, date, content }: &NumberedDocument) {
    let voucher = Voucher::parse_payload(&content.payload);
    let totals = &voucher.totals;
    xml.write_text("Concepto", voucher.concept);
    xml.write_text("DocTipo", voucher.buyer_id_type);
    xml.write_text("DocNro", voucher.buyer_id);
    xml.write_text("CbteDesde", number);
    xml.write_text("CbteHasta", number);
    xml.write_text("CbteFch", format_compact_date(*date));
    xml.write_text("ImpTotal", totals.total);
    xml.write_text("ImpTotConc", totals.untaxed);
    xml.write_text("ImpNeto", totals.net);
    xml.write_text("ImpOpEx", totals.exempt);
    xml.write_text("ImpTrib", totals.other_taxes);
    xml.write_text("ImpIVA", totals.vat);
    if let Some(period) = &voucher.service_period {
        xml.write_text("FchServDesde", format_compact_date(period.start));
        xml.write_text("FchServHasta", format_compact_date(period.end));
    }
    xml.write_optional("FchVtoPago", voucher.get_payment_due(*date).map(format_compact_date));
    xml.write_text("MonId", &voucher.currency);
    xml.write_text("MonCotiz", voucher.exchange_rate);
    xml.write_optional("CanMisMonExt", voucher.get_same_currency_flag());
    xml.write_optional("CondicionIVAReceptorId", voucher.buyer_vat_status);
    xml.write_list("CbtesAsoc", "CbteAsoc", &voucher.associated, |xml, reference| {
        xml.write_text("Tipo", reference.voucher_type);
        xml.write_text("PtoVta", reference.point_of_sale);
        xml.write_text("Nro", reference.number);
        xml.write_optional("Cuit", voucher.get_reference_cuit(reference));
        xml.write_optional("CbteFch", reference.date.map(format_compact_date));
    });
    xml.write_list("Tributos", "Tributo", &totals.tax_amounts, |xml, tax| {
        xml.write_text("Id", tax.id);
        xml.write_optional("Desc", tax.description.as_ref());
        xml.write_text("BaseImp", tax.base);
        xml.write_text("Alic", tax.rate);
        xml.write_text("Importe", tax.amount);
    });
    xml.write_list("Iva", "AlicIva", &totals.vat_amounts, |xml, vat| {
        xml.write_text("Id", vat.id);
        xml.write_text("BaseImp", vat.base);
        xml.write_text("Importe", vat.amount);
    });
    xml.write_list("Opcionales", "Opcional", &list_optionals(&voucher), |xml, (id, value)| {
        xml.write_text("Id", id);
        xml.write_text("Valor", value);
    });
    if let Some(period) = &voucher.associated_period {
        xml.write_element("PeriodoAsoc", |xml| {
            xml.write_text("FchDesde", format_compact_date(period.start));
            xml.write_text("FchHasta", format_compact_date(period.end));
        });
    }
    if let Some(caea) = &voucher.caea {
        xml.write_text("CAEA", &caea.code);
        xml.write_text("CbteFchHsGen", caea.issued_at.strftime("%Y%m%d%H%M%S"));
    }
}

fn list_optionals(voucher: &Voucher) -> Vec<(&str, String)> {
    let of_fce = voucher.fce.iter().flat_map(|fce| {
        let annuls = voucher.get_annulment_flag().map(str::to_owned);
        [
            ("2101", fce.cbu.clone()),
            ("2102", fce.alias.clone()),
            ("27", fce.get_transfer_option()),
            ("22", annuls),
        ]
    });
    let given = voucher.optionals.iter().map(|optional| (optional.id.trim(), optional.value.clone()));
    given.chain(of_fce.filter_map(|(id, value)| Some((id, value?)))).collect()
}
