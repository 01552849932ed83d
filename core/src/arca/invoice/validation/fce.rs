//! Rules on FCE MiPyME vouchers. Whether the two parties must use one is for ARCA to say.

use super::InvoiceValidator;
use crate::arca::codes::ArcaIdType;
use crate::arca::invoice::regimes::ArcaFce;
use crate::arca::invoice::voucher_type::VoucherType;
use crate::encoding::digits::is_digits;
use crate::encoding::json::truncate_text;
use crate::model::validation::reject_if;

pub(super) fn validate_fce(validator: &mut InvoiceValidator) {
    let Some(fce) = validator.invoice.fce.as_ref().filter(|_| validator.voucher_type.is_fce()) else {
        return;
    };
    reject_if! { validator.findings,
        validator.invoice.buyer.as_ref().is_none_or(|buyer| buyer.id_type != ArcaIdType::Cuit)
            => "10013", "buyer",
            "an FCE voucher needs a buyer with a CUIT",
            "un comprobante FCE requiere un comprador con CUIT";
    }
    if validator.voucher_type.is_note() {
        validate_fce_note(validator, fce)
    } else {
        validate_fce_invoice(validator, fce)
    }
}

fn validate_fce_invoice(validator: &mut InvoiceValidator, fce: &ArcaFce) {
    reject_if! { validator.findings,
        validator.invoice.payment_due.is_none_or(|due| due < validator.today)
            => if validator.invoice.payment_due.is_none() { "10163" } else { "10164" }, "payment_due",
            "an FCE invoice requires a payment_due of today or later",
            "una factura FCE requiere un payment_due de hoy o posterior";
        !fce.cbu.as_deref().is_some_and(|cbu| is_digits(cbu, 22..=22))
            => if fce.cbu.is_none() { "10168" } else { "10165" }, "fce.cbu",
            "an FCE invoice needs the 22 digits of the issuer's CBU",
            "una factura FCE requiere los 22 dígitos del CBU del emisor";
    }
    let is_alias =
        |alias: &str| (6..=20).contains(&alias.len()) && alias.bytes().all(|byte| byte.is_ascii_graphic());
    let alias = truncate_text(fce.alias.as_deref().unwrap_or_default());
    let malformed = fce.alias.is_some() && !is_alias(alias);
    reject_if! { validator.findings,
        malformed => "10166", "fce.alias",
            "{alias:?} must have 6 to 20 printable ASCII characters",
            "{alias:?} debe tener de 6 a 20 caracteres ASCII imprimibles";
    }
    let missing = fce.transfer.is_none();
    reject_if! { validator.findings,
        missing => "10216", "fce.transfer",
            "transfer is missing: it must be sca or adc", "falta transfer: debe ser sca o adc";
        fce.annuls => "10171", "fce.annuls", "only a note annuls", "solo una nota anula";
    }
}

fn validate_fce_note(validator: &mut InvoiceValidator, fce: &ArcaFce) {
    let invoice = validator.invoice;
    reject_if! { validator.findings,
        fce.cbu.is_some() || fce.alias.is_some() || fce.transfer.is_some() => "10172", "fce",
            "a note has no cbu, alias or transfer", "una nota no lleva cbu, alias ni transfer";
    }
    let has_due_date = invoice.payment_due.is_some() && (!fce.annuls || invoice.itemized);
    reject_if! { validator.findings,
        has_due_date => "10175", "payment_due", "this note has no payment_due", "esta nota no lleva payment_due";
    }
    let has_period = invoice.associated_period.is_some();
    reject_if! { validator.findings,
        has_period => "10196", "associated_period",
            "an FCE note has no associated_period", "una nota FCE no lleva associated_period";
    }
    let mut corrected = invoice
        .associated
        .iter()
        .filter(|reference| VoucherType::from_code(reference.voucher_type).is_some());
    reject_if! { validator.findings,
        corrected.next().is_none_or(|reference| reference.date.is_none()) || corrected.next().is_some()
            => "10158", "associated",
            "an FCE note names one FCE voucher, with its date",
            "una nota FCE indica un solo comprobante FCE, con su fecha";
    }
}
