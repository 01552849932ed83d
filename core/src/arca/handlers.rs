//! One issuer's submission handlers: for each service, one requests CAEs and one reports CAEA vouchers.

use std::sync::Arc;

use super::auth::wsaa::Wsaa;
use super::caea::{CaeaFallback, CaeaRefresher};
use super::codes::{ArcaService, VatStatus};
use super::invoice::queries::ArcaQueries;
use super::invoice::seller::Seller;
use super::invoice::service::{CaeaService, InvoicingAuthority, InvoicingService};
use super::invoice::voucher_type::{Class, Regime, VoucherType};
use super::invoice::wsfe;
use super::invoice::wsfe::Wsfe;
use super::invoice::wsfex;
use super::invoice::wsfex::Wsfex;
use super::invoice::wsmtxca;
use super::invoice::wsmtxca::Wsmtxca;
use super::settings::ArcaIssuer;
use super::soap::ServiceClient;
use crate::journal::sequence::SequenceHandler;
use crate::journal::{DocumentRow, FallbackHandler, JournalReader, Selection, SenderIdentity};
use crate::model::error::{Error, Result};
use crate::model::finding::finding;

/// The service names of the queue that reports CAEA vouchers and of the queue that fetches CAEAs.
/// They are stored as hash inputs.
const WSFE_CAEA_SERVICES: [&str; 2] = ["wsfe/caea", "wsfe/codes"];
const WSMTXCA_CAEA_SERVICES: [&str; 2] = ["wsmtxca/caea", "wsmtxca/codes"];

pub(crate) type ServiceHandler = Arc<SequenceHandler<InvoicingAuthority>>;

pub(crate) struct ServiceHandlers {
    reader: JournalReader,
    /// Indexed by `ArcaService`. An error means that the service is not selected.
    ordinary: [Result<ServiceHandler>; 3],
    /// Registered regardless of the current settings, so that every issued voucher is reported.
    reporters: Vec<ServiceHandler>,
    pub fallbacks: Arc<Vec<CaeaFallback>>,
}

impl ServiceHandlers {
    pub fn new(
        reader: &JournalReader,
        issuer: &ArcaIssuer,
        seller: &Seller,
        wsaa: &Wsaa,
        selections: [&Selection; 2],
    ) -> Result<Self> {
        let runtime = &reader.runtime;
        let service_client = |descriptor| ServiceClient::new(descriptor, runtime, wsaa, &seller.tax_id);
        let sender =
            |name| SenderIdentity::new(&reader.tenant.name, issuer.environment, &seller.tax_id, name);
        let handler = |name: &'static str, service: Arc<dyn InvoicingService>| -> Result<ServiceHandler> {
            let is_own = |(service, _): &&(ArcaService, i32)| service.as_str() == name;
            let contingency = seller.options.contingency_points.iter().find(is_own);
            let handler = Arc::new(SequenceHandler {
                sender: sender(name)?,
                authority: InvoicingAuthority(service),
                offline_series_name: contingency.map(|(_, point)| point.to_string()),
            });
            runtime.register_handler(handler.clone());
            Ok(handler)
        };
        let (plain, itemized) = (
            Arc::new(Wsfe::new(service_client(&wsfe::DESCRIPTOR)?)),
            Arc::new(Wsmtxca(service_client(&wsmtxca::DESCRIPTOR)?)),
        );
        let exports = Arc::new(Wsfex::new(service_client(&wsfex::DESCRIPTOR)?, runtime.clone()));

        let all: [Arc<dyn InvoicingService>; 3] = [plain.clone(), exports, itemized.clone()];
        let selected = |id| selections.iter().try_for_each(|selection| selection.check(id));
        // Fail before any sale is recorded if the keyring cannot decrypt a stored ticket.
        for id in
            all.iter().map(|service| service.get_client().descriptor.id).filter(|id| selected(id).is_ok())
        {
            wsaa.load_ticket(id)?;
        }
        let ordinary = all.map(|service| {
            let id = service.get_client().descriptor.id;
            selected(id).and_then(|()| handler(id, service))
        });
        if let [Err(error), Err(_), Err(_)] = &ordinary {
            return Err(error.clone());
        }

        let (mut reporters, mut fallbacks) = (Vec::new(), Vec::new());
        let caea_services: [(_, Arc<dyn CaeaService>, _); 2] = [
            (ArcaService::Wsfe, plain, WSFE_CAEA_SERVICES),
            (ArcaService::Wsmtxca, itemized, WSMTXCA_CAEA_SERVICES),
        ];
        for (name, service, [reports, codes]) in caea_services {
            let Ok(ordinary) = ordinary[name as usize].clone() else { continue };
            let reporter = handler(reports, service.clone())?;
            for point in seller.list_contingency_points(name) {
                let sender = sender(codes)?;
                let (series, voucher_types) =
                    (sender.get_series(&point.to_string(), 0), list_domestic_voucher_types(seller));
                let refresher =
                    Arc::new(CaeaRefresher { sender, series, service: service.clone(), voucher_types });
                runtime.start_queue(&refresher.sender, &refresher.series)?;
                runtime.register_handler(refresher.clone());
                fallbacks.push(CaeaFallback {
                    ordinary: ordinary.clone(),
                    reporter: reporter.sender.clone(),
                    refresher,
                });
            }
            reporters.push(reporter);
        }
        Ok(Self { reader: reader.clone(), ordinary, reporters, fallbacks: fallbacks.into() })
    }

    pub fn get_handler(&self, service: ArcaService) -> Result<&ServiceHandler> {
        self.ordinary[service as usize].as_ref().map_err(Error::clone)
    }

    pub fn list_handlers(&self) -> impl Iterator<Item = &ServiceHandler> {
        self.ordinary.iter().flatten().chain(&self.reporters)
    }

    /// Returns the handler that reports the CAEA vouchers of `service`, if it has any.
    pub fn find_reporter(&self, service: ArcaService) -> Option<&ServiceHandler> {
        self.reporters
            .iter()
            .find(|reporter| reporter.sender.service.strip_suffix("/caea") == Some(service.as_str()))
    }

    /// Returns any handler, for operations that depend only on the tenant and the taxpayer.
    pub fn get_any_handler(&self) -> &ServiceHandler {
        self.list_handlers().next().expect("at least one service is selected")
    }

    /// Returns the handler that owns the queue of `document`.
    pub fn find_handler(&self, document: &DocumentRow) -> Result<&ServiceHandler> {
        let serves = |handler: &&ServiceHandler| handler.sender.owns_queue_of(document);
        // A handler is missing only if its service is not selected.
        self.list_handlers().find(serves).map_or_else(|| Err(self.build_unselected_error(document)), Ok)
    }

    /// Returns the sender that reports the CAEA vouchers of the service of `handler`.
    pub fn get_reporter(&self, handler: &ServiceHandler) -> &SenderIdentity {
        let mut senders = self.reporters.iter().map(|reporter| &reporter.sender);
        senders
            .find(|sender| sender.service.starts_with(handler.sender.service))
            .expect("the service has a CAEA")
    }

    fn build_unselected_error(&self, document: &DocumentRow) -> Error {
        let key = &document.document_key;
        let error = self.ordinary.iter().find_map(|service| service.as_ref().err());
        error.cloned().unwrap_or_else(|| {
            Error::not_allowed(finding!(
                "service_off",
                "",
                "the service of {key:?} is unknown",
                "se desconoce el servicio de {key:?}"
            ))
        })
    }

    pub fn build_queries(&self, handler: &ServiceHandler) -> ArcaQueries {
        ArcaQueries {
            reader: self.reader.clone(),
            sender: handler.sender.clone(),
            service: handler.authority.0.clone(),
        }
    }

    pub fn build_fallback(&self) -> Option<FallbackHandler> {
        let (runtime, fallbacks) = (self.reader.runtime.clone(), self.fallbacks.clone());
        let handler = move |row: &DocumentRow| match fallbacks
            .iter()
            .find(|fallback| fallback.ordinary.sender.owns_queue_of(row))
        {
            Some(fallback) => fallback.issue_document(&runtime, &row.document_key),
            None => Ok(row.clone()),
        };
        (!self.fallbacks.is_empty()).then(|| Arc::new(handler) as _)
    }
}

/// Returns the codes of the domestic voucher types that `seller` may issue.
pub(super) fn list_domestic_voucher_types(seller: &Seller) -> Vec<i32> {
    let classes: &[_] =
        if seller.vat_status == VatStatus::Registered { &[Class::A, Class::B] } else { &[Class::C] };
    let unused = if seller.options.subject_to_withholding { Regime::Ordinary } else { Regime::Withholding };
    let own = VoucherType::list_all().filter(|voucher_type| {
        classes.contains(&voucher_type.class)
            && (voucher_type.class, voucher_type.regime) != (Class::A, unused)
    });
    own.map(|voucher_type| voucher_type.code).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn service_names_as_hash_inputs_keep_stored_values() {
        let ordinary = [wsfe::DESCRIPTOR.id, wsfex::DESCRIPTOR.id, wsmtxca::DESCRIPTOR.id];
        assert_eq!(ordinary, ["wsfe", "wsfex", "wsmtxca"]);
        assert_eq!(WSFE_CAEA_SERVICES, ["wsfe/caea", "wsfe/codes"]);
        assert_eq!(WSMTXCA_CAEA_SERVICES, ["wsmtxca/caea", "wsmtxca/codes"]);
    }
}
