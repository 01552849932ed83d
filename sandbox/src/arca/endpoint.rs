//! The request pipeline of the services that require a ticket: parsing, authentication, faults and error counts.

use std::collections::BTreeMap;
use std::sync::Mutex;

use jiff::Timestamp;
use jiff::civil::Date;

use super::calendar::to_local_time;
use super::notice::Notice;
use super::registry::Registry;
use super::store::{POINTS_OF_SALE, Series, Service, VoucherStore};
use super::wsaa::{TicketError, Wsaa};
use super::{padron, wsfe, wsfex, wsmtxca};
use crate::authorities::ServiceCall;
use crate::xml::{self, Element, InvalidValue, Writer};
use crate::{FaultKind, Response, lock};

static ENDPOINTS: [&Endpoint; 4] = [&wsfe::ENDPOINT, &wsfex::ENDPOINT, &wsmtxca::ENDPOINT, &padron::ENDPOINT];

/// An operation's category, which determines the faults that apply to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OperationKind {
    /// A health check, which requires no ticket.
    Dummy,
    /// Authorizes or reports vouchers.
    Authorize,
    /// Queries vouchers or CAEAs, and can therefore lag.
    Query,
    /// Queries the Padrón, whose replies have no events.
    Taxpayer,
    Other,
}

pub(crate) fn get_operation_kind(operation: &str) -> Option<OperationKind> {
    ENDPOINTS.iter().find_map(|endpoint| endpoint.find_operation(operation)).map(|operation| operation.1)
}

pub(super) type OperationDescriptor =
    (&'static str, OperationKind, fn(&mut RequestContext) -> OperationResult);
pub(super) type OperationResult = Result<Reply, OperationError>;

/// A service's path, operations and protocol details.
pub(crate) struct Endpoint {
    pub(super) path: &'static str,
    pub(super) namespace: &'static str,
    /// The service id that a ticket must name.
    pub(super) ticket: &'static str,
    /// The suffix of the payload element's name, after the operation's name.
    pub(super) request_suffix: &'static str,
    pub(super) operations: &'static [OperationDescriptor],
    /// Finds the token, the sign and the CUIT.
    pub(super) find_credentials: fn(Element) -> [Element; 3],
    pub(super) map_ticket_error: fn(TicketError) -> OperationError,
    pub(super) build_response: fn(&Request, OperationResult) -> Response,
}

#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub operation: &'a str,
    pub payload: Element<'a>,
    pub now: Timestamp,
    pub fault: Option<&'a FaultKind>,
}

impl Request<'_> {
    /// The scripted event, followed by the event that marks an authorization code as non-fiscal.
    pub fn list_events(&self, reply: &Reply) -> Vec<Notice> {
        let scripted = match self.fault {
            Some(FaultKind::Event { code, message }) => Some(Notice::new(*code, message)),
            _ => None,
        };
        scripted.into_iter().chain(reply.has_authorization_code.then(|| Notice::from_code(9900))).collect()
    }
}

/// An authenticated request and the state that it operates on.
pub(super) struct RequestContext<'a> {
    pub payload: Element<'a>,
    pub now: Timestamp,
    pub today: Date,
    pub cuit: i64,
    pub store: &'a mut VoucherStore,
    pub registry: &'a Registry,
    fault: Option<&'a FaultKind>,
}

impl RequestContext<'_> {
    /// The scripted lag, if any.
    pub fn get_lag(&self) -> Option<i64> {
        match self.fault {
            Some(&FaultKind::Lag { behind }) => Some(behind.into()),
            _ => None,
        }
    }

    /// Subtracts the scripted lag from `number`.
    pub fn apply_lag(&self, number: i64) -> i64 {
        (number - self.get_lag().unwrap_or(0)).max(0)
    }

    /// Fails if a rejection is scripted for the voucher at `voucher_index`.
    pub fn check_scripted_rejection(&self, voucher_index: i32) -> Result<(), Notice> {
        match self.fault {
            Some(&FaultKind::Refuse { index, code }) if index == voucher_index => {
                Err(Notice::from_code(code))
            }
            _ => Ok(()),
        }
    }

    /// Fails with `code` unless `service` may use the series. `caea` requires a CAEA or a CAE point of sale; `None`
    /// accepts either.
    pub fn check_point_of_sale(
        &self,
        series: Series,
        service: Service,
        caea: Option<bool>,
        code: i32,
    ) -> Result<(), Notice> {
        let is_allowed = POINTS_OF_SALE.contains(&series.point_of_sale)
            && self.registry.allows_point_of_sale(self.cuit, series.point_of_sale, service, caea)
            && self.store.get_owner(series).is_none_or(|owner| owner == service);
        Notice::require(
            is_allowed,
            code,
            "El punto de venta no esta habilitado para este servicio y modalidad.",
        )
    }
}

/// An operation's result, before its service wraps it.
#[derive(Default)]
pub(super) struct Reply {
    pub result: Writer,
    pub errors: Vec<Notice>,
    /// Rejection reasons already written to `result`, kept for the error counts.
    pub violations: Vec<Notice>,
    pub has_authorization_code: bool,
}

impl Reply {
    pub fn build(write: impl FnOnce(&mut Writer)) -> Self {
        let mut reply = Self::default();
        write(&mut reply.result);
        reply
    }

    /// A result that holds a CAE or a CAEA.
    pub fn with_authorization_code(write: impl FnOnce(&mut Writer)) -> Self {
        Self { has_authorization_code: true, ..Self::build(write) }
    }

    /// The result of a health check.
    pub fn from_healthy_servers(servers: [&str; 3]) -> Self {
        Self::build(|xml| servers.iter().for_each(|server| xml.write_text(server, "OK")))
    }

    /// Converts an error to a reply whose body `write_placeholders` writes. Returns `Err` with the message for a
    /// SOAP fault.
    pub fn from_result(
        result: OperationResult,
        write_placeholders: impl FnOnce(&[Notice], &mut Writer),
    ) -> Result<Self, String> {
        let errors = match result {
            Ok(reply) => return Ok(reply),
            Err(OperationError::Fault(message)) => return Err(message),
            Err(OperationError::Errors(errors)) => errors,
            Err(OperationError::Internal(error)) => vec![error],
        };
        let reply = Self::build(|xml| write_placeholders(&errors, xml));
        Ok(Self { errors, ..reply })
    }
}

pub(super) enum OperationError {
    /// The request violates the operation's rules.
    Errors(Vec<Notice>),
    /// An internal error, real or injected.
    Internal(Notice),
    /// The request gets a SOAP fault with this text.
    Fault(String),
}

impl From<Notice> for OperationError {
    fn from(error: Notice) -> Self {
        Self::Errors(vec![error])
    }
}

impl From<InvalidValue> for OperationError {
    fn from(InvalidValue(name): InvalidValue) -> Self {
        Self::Fault(format!("Server was unable to read request: {name} does not fit the schema."))
    }
}

impl From<crate::Error> for OperationError {
    fn from(error: crate::Error) -> Self {
        Self::Internal(Notice::new(501, &error.to_string()))
    }
}

/// The state shared by ARCA's services.
pub(crate) struct Arca {
    pub store: VoucherStore,
    pub registry: Registry,
    error_counts: BTreeMap<i32, i64>,
}

impl Arca {
    pub fn open(state_file: Option<&str>) -> crate::Result<Self> {
        Ok(Self {
            store: VoucherStore::open(state_file)?,
            registry: Registry::default(),
            error_counts: BTreeMap::new(),
        })
    }

    pub fn error_count(&self, code: i32) -> i64 {
        self.error_counts.get(&code).copied().unwrap_or(0)
    }

    /// Runs `operation` for `cuit`, unless authentication failed or an error is injected, and counts the returned
    /// codes.
    fn run_operation(
        &mut self,
        request: Request,
        operation: &OperationDescriptor,
        cuit: Result<i64, OperationError>,
    ) -> OperationResult {
        let Request { payload, now, fault, .. } = request;
        let (store, registry, today) = (&mut self.store, &self.registry, to_local_time(now).date());
        let run =
            || operation.2(&mut RequestContext { payload, now, today, cuit: cuit?, store, registry, fault });
        let result = match fault {
            Some(&FaultKind::ErrorCode { code, processed }) => {
                if processed {
                    _ = run();
                }
                Err(OperationError::Internal(Notice::from_code(code)))
            }
            _ => run(),
        };
        let (errors, violations): (&[Notice], &[Notice]) = match &result {
            Ok(reply) => (&reply.errors, &reply.violations),
            Err(OperationError::Errors(errors)) => (errors, &[]),
            Err(OperationError::Internal(error)) => (std::slice::from_ref(error), &[]),
            Err(OperationError::Fault(_)) => (&[], &[]),
        };
        for notice in errors.iter().chain(violations) {
            *self.error_counts.entry(notice.code).or_default() += 1;
        }
        result
    }
}

impl Endpoint {
    pub fn find_by_path(path: &str) -> Option<&'static Self> {
        ENDPOINTS.into_iter().find(|endpoint| endpoint.path == path)
    }

    fn find_operation(&self, name: &str) -> Option<&'static OperationDescriptor> {
        self.operations.iter().find(|operation| operation.0 == name)
    }

    /// The Padrón's `SOAPAction` is empty, so its operation name comes from the body.
    pub fn get_operation_name<'a>(&self, action: &'a str, body: &str) -> Option<&'a str> {
        if self.path != padron::ENDPOINT.path {
            return action.strip_prefix(self.namespace);
        }
        let document = xml::parse_document(body)?;
        self.find_operation(Element::find_soap_payload(&document).name()).map(|operation| operation.0)
    }

    pub fn handle_request(
        &self,
        arca: &Mutex<Arca>,
        wsaa: &Mutex<Wsaa>,
        now: Timestamp,
        call: ServiceCall,
        fault: Option<&FaultKind>,
    ) -> Response {
        let Some(document) = xml::parse_document(call.body) else { return Response::empty(400) };
        let (name, payload) = (call.get_operation_name(), Element::find_soap_payload(&document));
        let request =
            Request { operation: name, payload, now, fault: fault.filter(|fault| fault.applies_to(name)) };
        let result = self.route_request(&request).and_then(|operation| {
            let cuit =
                if operation.1 == OperationKind::Dummy { Ok(0) } else { self.authenticate(wsaa, &request) };
            lock(arca).run_operation(request, operation, cuit)
        });
        (self.build_response)(&request, result)
    }

    fn route_request(&self, request: &Request) -> Result<&'static OperationDescriptor, OperationError> {
        let Request { operation: name, payload, .. } = *request;
        let unknown = || OperationError::Fault(format!("Server did not recognize the operation {name:?}."));
        let operation = self.find_operation(name).ok_or_else(unknown)?;
        let has_matching_name = payload.name().strip_suffix(self.request_suffix) == Some(name);
        // WSMTXCA's dummy has an empty body.
        let is_empty_health_check = operation.1 == OperationKind::Dummy && !payload.exists();
        if is_empty_health_check || (has_matching_name && payload.namespace() == Some(self.namespace)) {
            Ok(operation)
        } else {
            Err(OperationError::Fault(format!(
                "The SOAP body does not hold the {name} that SOAPAction names."
            )))
        }
    }

    fn authenticate(&self, wsaa: &Mutex<Wsaa>, request: &Request) -> Result<i64, OperationError> {
        let [token, sign, cuit] = (self.find_credentials)(request.payload);
        if !(token.exists() || sign.exists() || cuit.exists()) {
            return Err((self.map_ticket_error)(TicketError::Missing));
        }
        let cuit = cuit.parse_integer()?;
        lock(wsaa)
            .validate_ticket(request.now, self.ticket, token.text(), sign.text(), cuit)
            .map_err(self.map_ticket_error)?;
        Ok(cuit)
    }
}
