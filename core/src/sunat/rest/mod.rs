//! SUNAT's REST APIs.

mod oauth;
pub(super) mod validity;

use serde_json::Value;

pub(super) use oauth::OAuthClient;
pub(super) use validity::{Validity, ValidityClient};

use super::soap::{ErrorClass, SunatError};
use crate::model::finding::finding;

/// SUNAT sends integers both quoted and unquoted.
fn parse_integer(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.trim().parse().ok())
}

/// The response body is omitted because it may contain a secret.
fn build_unusable_response_error(code: &str, http_status: u16) -> SunatError {
    let finding = finding!(
        code,
        "client_id",
        "Consulta Integrada returned no usable response (HTTP {http_status})",
        "la Consulta Integrada no dio una respuesta utilizable (HTTP {http_status})",
    );
    SunatError::new(ErrorClass::OutcomeUnknown, finding)
}
