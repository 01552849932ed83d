//! The JSON control interface, for other processes and languages.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::handler::RequestHandler;
use crate::{Error, Fault, Filing, Response, Result, lock, test_identity};

pub(super) const PATH: &str = "/sandbox/control";

/// A call of the [`Sandbox`](crate::Sandbox) or [`Authorities`](crate::Authorities) method of the same
/// name, such as `{"command": "set_down", "down": true}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case", deny_unknown_fields)]
#[expect(
    missing_docs,
    reason = "each variant and field is documented as the method and argument of its name"
)]
pub enum Command {
    Script(Fault),
    SetFailureRate {
        rate: f64,
        seed: i64,
    },
    SetDown {
        down: bool,
    },
    ClearFaults,
    LandLateRequests,
    SetLatencyMs {
        ms: i64,
    },
    SetClockOffsetMs {
        ms: i64,
    },
    ExpireTickets,
    Delegate {
        holder: String,
        represented: String,
    },
    AddVoucher {
        tax_id: String,
        point_of_sale: i32,
        voucher_type: i32,
        total: String,
        date: Option<String>,
    },
    SetLastNumber {
        tax_id: String,
        point_of_sale: i32,
        voucher_type: i32,
        number: i64,
    },
    RefuseService {
        service: String,
    },
    AddPointOfSale {
        tax_id: String,
        number: i32,
        service: String,
        #[serde(default)]
        caea: bool,
    },
    SetExchangeRate {
        currency: String,
        rate: String,
    },
    SetExchangeRateFrom {
        currency: String,
        rate: String,
        date: String,
    },
    AddTaxpayer {
        tax_id: String,
        name: String,
        vat_status: String,
        address: Option<String>,
    },
    UseExportId {
        tax_id: String,
        id: i64,
    },
    Vouchers,
    Caeas,
    AddFiling(Filing),
    Filings,
    Calls {
        operation: String,
    },
    Logins,
    ErrorCount {
        code: i32,
    },
    Requests,
    TestIdentity {
        tax_id: String,
    },
}

pub(super) fn handle_request(handler: &RequestHandler, json: &str) -> Response {
    let command = serde_json::from_str(json).map_err(|error| Error::Invalid(error.to_string()));
    let (status, reply) = match command.and_then(|command| run_command(handler, command)) {
        Ok(result) => (200, json!({ "ok": result })),
        Err(error) => (400, json!({ "error": error.to_string() })),
    };
    Response::new(status, "application/json", reply.to_string())
}

fn run_command(handler: &RequestHandler, command: Command) -> Result<Value> {
    let RequestHandler { authorities, fault_script, .. } = handler;
    match command {
        Command::Script(fault) => lock(fault_script).add_fault(fault)?,
        Command::SetFailureRate { rate, seed } => lock(fault_script).set_failure_rate(rate, seed)?,
        Command::SetDown { down } => lock(fault_script).down = down,
        Command::ClearFaults => lock(fault_script).clear(),
        Command::SetLatencyMs { ms } => handler.set_latency_ms(ms),
        Command::SetClockOffsetMs { ms } => handler.set_clock_offset_ms(ms),
        Command::ExpireTickets => authorities.expire_tickets(),
        Command::Delegate { holder, represented } => authorities.delegate(&holder, &represented)?,
        Command::SetLastNumber { tax_id, point_of_sale, voucher_type, number } => {
            authorities.set_last_number(&tax_id, point_of_sale, voucher_type, number)?;
        }
        Command::AddVoucher { tax_id, point_of_sale, voucher_type, total, date } => {
            let (now, date) = (handler.now(), date.as_deref());
            return Ok(json!(authorities.add_voucher(
                now,
                &tax_id,
                point_of_sale,
                voucher_type,
                &total,
                date
            )?));
        }
        Command::RefuseService { service } => authorities.refuse_service(&service)?,
        Command::AddPointOfSale { tax_id, number, service, caea } => {
            authorities.add_point_of_sale(&tax_id, number, &service, caea)?;
        }
        Command::SetExchangeRate { currency, rate } => authorities.set_exchange_rate(&currency, &rate)?,
        Command::SetExchangeRateFrom { currency, rate, date } => {
            authorities.set_exchange_rate_from(&currency, &rate, &date)?;
        }
        Command::AddTaxpayer { tax_id, name, vat_status, address } => {
            authorities.add_taxpayer(&tax_id, &name, &vat_status, address.as_deref())?;
        }
        Command::UseExportId { tax_id, id } => {
            return Ok(json!(authorities.use_export_id(handler.now(), &tax_id, id)?));
        }
        Command::Caeas => return Ok(json!(authorities.caeas())),
        Command::LandLateRequests => return Ok(json!(handler.land_late_requests())),
        Command::Vouchers => return Ok(json!(authorities.vouchers())),
        Command::AddFiling(filing) => authorities.add_filing(filing)?,
        Command::Filings => return Ok(json!(authorities.filings())),
        Command::Calls { operation } => return Ok(json!(authorities.calls(&operation))),
        Command::Logins => return Ok(json!(authorities.logins())),
        Command::ErrorCount { code } => return Ok(json!(authorities.error_count(code))),
        Command::Requests => return Ok(json!(authorities.requests())),
        Command::TestIdentity { tax_id } => return Ok(json!(test_identity(&tax_id)?)),
    }
    Ok(Value::Null)
}
