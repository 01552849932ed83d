//! The text of the QR code on a printed voucher (RG 4892).

use base64::prelude::{BASE64_STANDARD, Engine};

use super::payload::Voucher;
use crate::arca::codes::NO_ID;
use crate::journal::Series;
use crate::journal::sequence::AuthorizedVoucher;
use crate::model::document::Document;
use crate::model::options::Environment;

pub(crate) fn build_qr_text(
    environment: Environment,
    tax_id: &str,
    series: &Series,
    found: &AuthorizedVoucher,
) -> String {
    let Voucher { totals, currency, exchange_rate, buyer_id_type, buyer_id, caea, .. } =
        Voucher::parse_payload(&found.payload);
    let (Series { name: point_of_sale, voucher_type, .. }, AuthorizedVoucher { date, number, .. }) =
        (series, found);
    let (total, rate) = (totals.total.normalize(), exchange_rate.normalize());
    // JSON allows a number no leading zeros.
    let code = found.authorization.code.parse::<u64>().unwrap_or_default();
    let buyer = match buyer_id_type {
        NO_ID => String::new(),
        _ => format!(r#""tipoDocRec":{buyer_id_type},"nroDocRec":{buyer_id},"#),
    };
    let kind = if caea.is_some() { "A" } else { "E" };
    let json = format!(
        r#"{{"ver":1,"fecha":"{date}","cuit":{tax_id},"ptoVta":{point_of_sale},"tipoCmp":{voucher_type},"nroCmp":{number},"importe":{total},"moneda":"{currency}","ctz":{rate},{buyer}"tipoCodAut":"{kind}","codAut":{code}}}"#
    );
    let host = if environment == Environment::Sandbox { "sandbox.invalid" } else { "www.arca.gob.ar" };
    format!("https://{host}/fe/qr/?p={}", BASE64_STANDARD.encode(json))
}

/// Whether the document has a CAEA in place of a CAE.
pub fn is_under_caea(document: &Document) -> bool {
    document.service.ends_with("/caea")
}
