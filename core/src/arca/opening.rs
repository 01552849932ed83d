//! Opens a point of sale that already has vouchers, or a contingency one after a restore.

use super::codes::{self, ArcaService};
use super::family::InvoiceFamily;
use super::handlers::{ServiceHandler, list_domestic_voucher_types};
use super::invoice::voucher_type::{Class, VoucherType};
use crate::journal::Series;
use crate::journal::sequence::{Authority, Session, build_unopened_finding};
use crate::model::error::{Error, Result};
use crate::model::finding::{Finding, finding};
use crate::model::next_number::NextNumber;

/// One of an issuer's points of sale, with the handler of its service.
pub(crate) struct PointOfSale<'a> {
    family: &'a InvoiceFamily,
    handler: &'a ServiceHandler,
    is_contingency: bool,
    /// One for each voucher type that the issuer may use there.
    all_series: Vec<Series>,
}

impl<'a> PointOfSale<'a> {
    /// Without `service`, it has the one of the issuer's settings or queues, or else WSFEv1.
    pub(super) fn new(family: &'a InvoiceFamily, number: i32, service: Option<ArcaService>) -> Result<Self> {
        if !codes::POINTS_OF_SALE.contains(&number) {
            return Err(Error::invalid(finding!(
                "series",
                "point_of_sale",
                "point_of_sale is {number}; it must be 1 to 99998",
                "point_of_sale es {number}; debe ir de 1 a 99998",
            )));
        }
        let (name, seller) = (number.to_string(), &family.seller);
        let mut queues = family.reader.list_series()?;
        queues.retain(|(series, _)| series.name == name);
        let contingency = seller.options.contingency_points.iter().find(|(_, point)| *point == number);
        let queued_service = queues.iter().find_map(|(_, queue)| queue.service.parse().ok());
        let service = contingency
            .map(|(service, _)| *service)
            .or(service)
            .or(queued_service)
            .unwrap_or(ArcaService::Wsfe);
        let handler = family.handlers.get_handler(service)?;
        let mut voucher_types = match service {
            ArcaService::Wsfex => {
                let exports = VoucherType::list_all().filter(|voucher_type| voucher_type.class == Class::E);
                exports.map(|voucher_type| voucher_type.code).collect()
            }
            _ => list_domestic_voucher_types(seller),
        };
        // A queued sale may date from before a change of the issuer's VAT status.
        voucher_types.extend(queues.iter().map(|(series, _)| series.voucher_type).filter(|code| *code != 0));
        voucher_types.sort_unstable();
        voucher_types.dedup();
        let all_series =
            voucher_types.into_iter().map(|code| handler.sender.get_series(&name, code)).collect();
        Ok(Self { family, handler, is_contingency: contingency.is_some(), all_series })
    }

    pub fn propose_next_numbers(&self) -> Result<Vec<NextNumber>> {
        let (runtime, session) = (&self.family.reader.runtime, self.handler.authority.authenticate()?);
        let propose = |series: &Series| {
            let number = match self.is_contingency {
                true => self.handler.reconcile_offline_series(runtime, &session, series)??,
                false => session.fetch_last_number(series)?.value + 1,
            };
            Ok(NextNumber {
                series: series.name.clone(),
                voucher_type: series.voucher_type,
                number,
                is_queried: true,
            })
        };
        self.all_series.iter().map(propose).collect()
    }

    /// Opens every series at its proposed number, and that of `voucher_type` at `next_number`.
    pub fn open_series(
        &self,
        voucher_type: Option<i32>,
        next_number: Option<i64>,
    ) -> Result<Vec<NextNumber>> {
        let mut proposals = self.propose_next_numbers()?;
        self.validate_override(&proposals, voucher_type, next_number)?;
        let runtime = &self.family.reader.runtime;
        for (series, proposal) in self.all_series.iter().zip(&mut proposals) {
            let given_number = next_number.filter(|_| voucher_type == Some(series.voucher_type));
            if self.is_contingency {
                proposal.number = runtime.open_series(series, given_number.unwrap_or(proposal.number))?;
            } else if proposal.number > 1 {
                self.handler.open_series(runtime, series, proposal.number - 1, given_number)?;
            }
        }
        Ok(proposals)
    }

    /// A finding for the first series that has vouchers and that the journal has never used.
    pub fn find_unopened_series(&self) -> Result<Option<Finding>> {
        let (runtime, session) = (&self.family.reader.runtime, self.handler.authority.authenticate()?);
        for series in &self.all_series {
            if self.handler.load_last_number(runtime, series)?.is_none()
                && let last_number @ 1.. = session.fetch_last_number(series)?.value
            {
                return Ok(Some(build_unopened_finding(series, last_number)));
            }
        }
        Ok(None)
    }

    fn validate_override(
        &self,
        proposals: &[NextNumber],
        voucher_type: Option<i32>,
        next_number: Option<i64>,
    ) -> Result<()> {
        let proposal = proposals.iter().find(|proposal| Some(proposal.voucher_type) == voucher_type);
        let finding = match (voucher_type, proposal, next_number) {
            (Some(code), None, _) => finding!(
                "series",
                "voucher_type",
                "voucher_type is {code}, which this issuer does not use at this point of sale",
                "voucher_type es {code}, que este emisor no usa en este punto de venta",
            ),
            (None, _, Some(number)) => finding!(
                "series",
                "voucher_type",
                "next_number {number} requires a voucher_type",
                "next_number {number} requiere un voucher_type",
            ),
            (_, Some(proposal), Some(number)) => {
                let (min, max) = if self.is_contingency {
                    (proposal.number, *codes::NUMBERS.end())
                } else {
                    (1, proposal.number)
                };
                if (min..=max).contains(&number) {
                    return Ok(());
                }
                finding!(
                    "number",
                    "next_number",
                    "next_number is {number}; for this series it must be {min} to {max}",
                    "next_number es {number}; en esta serie debe ir de {min} a {max}",
                )
            }
            _ => return Ok(()),
        };
        Err(Error::invalid(finding))
    }
}
