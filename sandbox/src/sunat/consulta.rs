//! Consulta Integrada and its OAuth tokens.

use jiff::Timestamp;
use jiff::civil::Date;
use rust_decimal::Decimal;
use serde_json::{Value, json};

use super::{FilingState, FilingStore};
use crate::Response;
use crate::authorities::ServiceCall;

const TOKEN_PREFIX: &str = "talonario-sandbox-until-";
const TOKEN_LIFE_S: i64 = 3_600;

fn build_json_reply(status: i32, body: &Value) -> Response {
    Response::new(status, "application/json", body.to_string())
}

/// Accepts any client, provided that the path and the form have the same `client_id`.
pub(super) fn issue_token(now: Timestamp, call: ServiceCall) -> Response {
    let get_field = |name| call.body.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
    let is_known = get_field("grant_type") == Some("client_credentials")
        && get_field("scope").is_some_and(|scope| scope.ends_with("contribuyentes"))
        && get_field("client_id") == call.path.split('/').nth(3)
        && get_field("client_secret").is_some_and(|secret| !secret.is_empty());
    if !is_known {
        return build_json_reply(400, &json!({"error": "invalid_client"}));
    }
    let token = format!("{TOKEN_PREFIX}{}", now.as_second() + TOKEN_LIFE_S);
    build_json_reply(200, &json!({"access_token": token, "token_type": "JWT", "expires_in": TOKEN_LIFE_S}))
}

pub(super) fn check_validity(
    store: &FilingStore,
    now: Timestamp,
    call: ServiceCall,
    is_lagging: bool,
) -> Response {
    let expiry_s = call
        .soap_action
        .and_then(|header| header.strip_prefix("Bearer ")?.strip_prefix(TOKEN_PREFIX)?.parse().ok());
    if expiry_s.is_none_or(|expiry_s: i64| expiry_s <= now.as_second()) {
        return build_json_reply(401, &json!({"status": 401, "message": "Unauthorized"}));
    }
    match serde_json::from_str(call.body).ok().and_then(|query| find_validity(store, &query, is_lagging)) {
        Some(data) => {
            build_json_reply(200, &json!({"success": true, "message": "Talonario Sandbox", "data": data}))
        }
        None => build_json_reply(
            422,
            &json!({"success": false, "message": "Consulta ilegible", "errorCode": "99"}),
        ),
    }
}

fn find_validity(store: &FilingStore, query: &Value, is_lagging: bool) -> Option<Value> {
    let get_field = |name: &str| query[name].as_str().map_or_else(|| query[name].to_string(), str::to_owned);
    let date = Date::strptime("%d/%m/%Y", get_field("fechaEmision")).ok()?;
    let total: Decimal = get_field("monto").parse().ok()?;
    let filing = store.get_filing(
        &get_field("numRuc"),
        get_field("codComp").parse().ok()?,
        &get_field("numeroSerie"),
        get_field("numero").parse().ok()?,
    );
    let filing = filing.filter(|filing| {
        !is_lagging && filing.state != FilingState::Rejected && filing.total.parse() == Ok(total)
    });
    Some(filing.map_or(json!({"estadoCp": "0"}), |filing| {
        let remarks = (filing.date != date).then_some("- La fecha de emisión no coincide con la registrada.");
        json!({"estadoCp": if filing.state == FilingState::Voided { "2" } else { "1" }, "observaciones": remarks.as_slice()})
    }))
}
