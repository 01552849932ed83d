//! The authorities' state and request routing, with no socket, thread or clock.

use std::collections::BTreeMap;
use std::sync::Mutex;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::arca::wsaa::{self, Wsaa};
use crate::arca::{Arca, Caea, Endpoint, Series, Voucher, external_issuer, parse_cuit};
use crate::sunat::{self, Filing, FilingStore};
use crate::{FaultKind, Response, Result, SandboxOptions, lock};

/// A received request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordedRequest {
    /// The operation's name, such as `FECAESolicitar`.
    pub operation: String,
    /// The SOAP envelope.
    pub body: String,
}

/// One call to a service.
#[derive(Clone, Copy)]
pub(crate) struct ServiceCall<'a> {
    pub path: &'a str,
    /// The `SOAPAction` header, or the `Authorization` header of a REST call.
    pub soap_action: Option<&'a str>,
    pub body: &'a str,
}

impl<'a> ServiceCall<'a> {
    /// Returns an empty name if the call specifies no operation.
    pub fn get_operation_name(self) -> &'a str {
        let action = self.soap_action.unwrap_or_default().trim_matches('"');
        match (self.path, Endpoint::find_by_path(self.path)) {
            (wsaa::PATH, _) => wsaa::LOGIN,
            (_, Some(endpoint)) => endpoint.get_operation_name(action, self.body).unwrap_or_default(),
            (path, None) => sunat::get_operation_name(path, action).unwrap_or_default(),
        }
    }
}

/// ARCA's and SUNAT's services. Responses are deterministic: they depend only on the requests and their `now`.
pub struct Authorities {
    keep_requests: bool,
    call_log: Mutex<CallLog>,
    wsaa: Mutex<Wsaa>,
    arca: Mutex<Arca>,
    sunat: Mutex<FilingStore>,
}

#[derive(Default)]
struct CallLog {
    calls: BTreeMap<String, i64>,
    requests: Vec<RecordedRequest>,
}

impl Authorities {
    /// Starts empty, or from `options.state_file`. Ignores `port` and `latency_ms`.
    pub fn new(options: SandboxOptions) -> Result<Self> {
        Ok(Self {
            keep_requests: options.keep_requests,
            call_log: Mutex::default(),
            wsaa: Mutex::new(Wsaa::new(&options)?),
            arca: Mutex::new(Arca::open(options.state_file.as_deref())?),
            sunat: Mutex::new(FilingStore::open(options.state_file.as_deref())?),
        })
    }

    /// Handles a POST to `path` received at `now`. For a REST call, `soap_action` is the `Authorization` header.
    pub fn handle(&self, now: Timestamp, path: &str, soap_action: Option<&str>, body: &str) -> Response {
        self.handle_with(now, path, soap_action, body, None)
    }

    /// Like [`handle`](Self::handle), with an injected fault. A fault that does not apply to the operation is
    /// ignored, as are those that drop, delay or hold a message, which the caller's transport must implement.
    pub fn handle_with(
        &self,
        now: Timestamp,
        path: &str,
        soap_action: Option<&str>,
        body: &str,
        fault: Option<&FaultKind>,
    ) -> Response {
        let call = ServiceCall { path, soap_action, body };
        self.record_call(call);
        self.dispatch_call(now, call, fault)
    }

    pub(crate) fn record_call(&self, call: ServiceCall) {
        let operation = call.get_operation_name().to_owned();
        let mut call_log = lock(&self.call_log);
        if self.keep_requests {
            call_log
                .requests
                .push(RecordedRequest { operation: operation.clone(), body: call.body.to_owned() });
        }
        *call_log.calls.entry(operation).or_default() += 1;
    }

    pub(crate) fn dispatch_call(
        &self,
        now: Timestamp,
        call: ServiceCall,
        fault: Option<&FaultKind>,
    ) -> Response {
        let process = || match (call.path, Endpoint::find_by_path(call.path)) {
            (wsaa::PATH, _) => wsaa::handle_request(&self.wsaa, now, call, fault),
            (_, Some(endpoint)) => endpoint.handle_request(&self.arca, &self.wsaa, now, call, fault),
            (path, None) if sunat::get_operation_name(path, "").is_some() => {
                sunat::handle_request(&mut lock(&self.sunat), now, call, fault)
            }
            _ => Response::html_page(404),
        };
        let (substitute_response, processed) = match fault {
            Some(FaultKind::HtmlPage { status, processed }) => (Response::html_page(*status), *processed),
            Some(FaultKind::EmptyBody { processed }) => (Response::empty(200), *processed),
            Some(FaultKind::CutReply) => return process().truncate_body(),
            _ => return process(),
        };
        if processed {
            process();
        }
        substitute_response
    }

    /// Every authorized voucher, oldest first.
    pub fn vouchers(&self) -> Vec<Voucher> {
        lock(&self.arca).store.list_vouchers()
    }

    /// Every granted CAEA, oldest first.
    pub fn caeas(&self) -> Vec<Caea> {
        lock(&self.arca).store.list_caeas()
    }

    /// SUNAT's filings, ordered by issuer, type, series and number.
    pub fn filings(&self) -> Vec<Filing> {
        lock(&self.sunat).list_filings()
    }

    /// Adds a SUNAT filing, as if an external system had submitted it.
    pub fn add_filing(&self, filing: Filing) -> Result<()> {
        lock(&self.sunat).add_filing(filing)
    }

    /// The number of calls to `operation`, including failed ones.
    pub fn calls(&self, operation: &str) -> i64 {
        lock(&self.call_log).calls.get(operation).copied().unwrap_or(0)
    }

    /// The number of tickets that WSAA granted.
    pub fn logins(&self) -> i64 {
        lock(&self.wsaa).login_count()
    }

    /// The number of times that ARCA or SUNAT returned `code` as an error or a rejection reason.
    pub fn error_count(&self, code: i32) -> i64 {
        lock(&self.arca).error_count(code) + lock(&self.sunat).error_count(code)
    }

    /// The requests so far, if [`keep_requests`](SandboxOptions::keep_requests) is set.
    pub fn requests(&self) -> Vec<RecordedRequest> {
        lock(&self.call_log).requests.clone()
    }

    /// Lets the certificates of `holder` act for `represented`, from their next login.
    pub fn delegate(&self, holder: &str, represented: &str) -> Result<()> {
        lock(&self.wsaa).delegate(parse_cuit(holder)?, parse_cuit(represented)?);
        Ok(())
    }

    /// Makes WSAA answer `coe.notAuthorized` to every later login for `service`, such as `wsfex`.
    pub fn refuse_service(&self, service: &str) -> Result<()> {
        lock(&self.wsaa).refuse_service(service)
    }

    /// Registers a point of sale for `wsfe`, `wsfex` or `wsmtxca`. The CUIT may then use only registered ones.
    pub fn add_point_of_sale(&self, tax_id: &str, number: i32, service: &str, caea: bool) -> Result<()> {
        lock(&self.arca).registry.add_point_of_sale(tax_id, number, service, caea)
    }

    /// Sets the official rate of a currency, such as `DOL`, for every business day, and enforces it on vouchers.
    pub fn set_exchange_rate(&self, currency: &str, rate: &str) -> Result<()> {
        lock(&self.arca).registry.set_exchange_rate(currency, rate, None)
    }

    /// Like [`set_exchange_rate`](Self::set_exchange_rate), for the quotes from `date` (`YYYY-MM-DD`) on.
    /// A voucher takes the quote of the business day before its date.
    pub fn set_exchange_rate_from(&self, currency: &str, rate: &str, date: &str) -> Result<()> {
        lock(&self.arca).registry.set_exchange_rate(currency, rate, Some(date))
    }

    /// Adds a CUIT to the Padrón. `vat_status` is `registered`, `monotributo`, `exempt`, `not_reached`,
    /// `none` for no tax at all, or `error` for a certificate that ARCA withholds.
    pub fn add_taxpayer(
        &self,
        tax_id: &str,
        name: &str,
        vat_status: &str,
        address: Option<&str>,
    ) -> Result<()> {
        lock(&self.arca).registry.add_taxpayer(tax_id, name, vat_status, address)
    }

    /// Authorizes an export invoice for an external system under WSFEXv1's request `id`, on point of sale 99998.
    pub fn use_export_id(&self, now: Timestamp, tax_id: &str, id: i64) -> Result<Voucher> {
        external_issuer::use_export_id(&mut lock(&self.arca), now, parse_cuit(tax_id)?, id)
    }

    /// Expires every granted ticket, which also ends its login hold-off.
    pub fn expire_tickets(&self) {
        lock(&self.wsaa).expire_tickets();
    }

    /// Authorizes the next number of a series for an external system. `date` is `YYYY-MM-DD`, by default today.
    pub fn add_voucher(
        &self,
        now: Timestamp,
        tax_id: &str,
        point_of_sale: i32,
        voucher_type: i32,
        total: &str,
        date: Option<&str>,
    ) -> Result<Voucher> {
        let series = Series::try_new(tax_id, point_of_sale, voucher_type)?;
        external_issuer::add_voucher(&mut lock(&self.arca), now, series, total, date)
    }

    /// Advances a series to `number`. Queries for the skipped numbers find no voucher.
    pub fn set_last_number(
        &self,
        tax_id: &str,
        point_of_sale: i32,
        voucher_type: i32,
        number: i64,
    ) -> Result<()> {
        let series = Series::try_new(tax_id, point_of_sale, voucher_type)?;
        lock(&self.arca).store.set_last_number(series, number)
    }

    /// Releases the state files, so that another sandbox can open them.
    pub(crate) fn close_state_file(&self) {
        lock(&self.arca).store.close_state_file();
        lock(&self.sunat).close_state_file();
    }
}
