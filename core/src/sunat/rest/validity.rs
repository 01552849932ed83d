//! Consulta Integrada, which reports whether a voucher with a given date and total is on file.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{OAuthClient, build_unusable_response_error, parse_integer};
use crate::journal::DocumentRow;
use crate::journal::Response;
use crate::net::http::Transport;
use crate::sunat::soap::ServiceResult;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::sunat) enum Validity {
    /// The voucher was not found, which does not prove that it is absent.
    Unknown,
    Accepted,
    /// Its number is on file as voided, or with another date.
    Different,
}

pub(in crate::sunat) struct ValidityClient {
    pub oauth: OAuthClient,
    url: String,
    ruc: String,
    transport: Arc<dyn Transport>,
}

impl ValidityClient {
    pub const SCOPE: &str = "https://api.sunat.gob.pe/v1/contribuyente/contribuyentes";

    pub fn new(origin: &str, ruc: &str, oauth: OAuthClient, transport: Arc<dyn Transport>) -> Self {
        let url = format!("{origin}/v1/contribuyente/contribuyentes/{ruc}/validarcomprobante");
        Self { oauth, url, ruc: ruc.to_owned(), transport }
    }

    pub fn query_validity(&self, document: &DocumentRow) -> ServiceResult<Validity> {
        let query = json!({
            "numRuc": self.ruc,
            "codComp": format!("{:02}", document.voucher_type),
            "numeroSerie": document.series,
            "numero": document.voucher_number,
            "fechaEmision": document.voucher_date.map(|date| date.strftime("%d/%m/%Y").to_string()),
            "monto": document.total.to_string(),
        });
        let token = self.oauth.get_token()?;
        let headers = [("Content-Type", "application/json"), ("Authorization", &format!("Bearer {token}"))];
        let response = self.transport.post_text(&self.url, &headers, &query.to_string())?;
        if response.status == 401 {
            self.oauth.invalidate_token();
        }
        let value = parse_validity(&response.body)
            .ok_or_else(|| build_unusable_response_error("consulta_failed", response.status))?;
        Ok(Response { value, reply: response.body.replace(&token, "[secret]") })
    }
}

/// Returns `None` if the query itself failed.
pub(in crate::sunat) fn parse_validity(body: &str) -> Option<Validity> {
    let response = serde_json::from_str::<Value>(body).ok().filter(|response| response["success"] == true)?;
    let mut observations =
        response["data"]["observaciones"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let has_mismatch = observations.any(|observation| observation.to_lowercase().contains("no coincide"));
    Some(match parse_integer(&response["data"]["estadoCp"]) {
        Some(1) if !has_mismatch => Validity::Accepted,
        Some(1 | 2) => Validity::Different,
        _ => Validity::Unknown,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_support::reference_data::ReferenceData;

    #[test]
    fn parse_validity_with_reference_responses_returns_their_status() {
        let Some(directory) = ReferenceData::open("sunat/data/rest") else { return };
        let actual: Vec<_> = directory
            .list_replies("")
            .iter()
            .map(|name| parse_validity(&directory.read_text(name)))
            .collect();
        assert_eq!(actual, [Some(Validity::Unknown), Some(Validity::Different), None]);
        assert_eq!(parse_validity(r#"{"success":true,"data":{"estadoCp":1}}"#), Some(Validity::Accepted));
    }
}
