//! Issues a sale under the CAEA when its CAE request cannot reach ARCA.

use std::sync::Arc;

use jiff::civil::Date;

use super::refresh::CaeaRefresher;
use super::state::CaeaState;
use crate::arca::calendar;
use crate::arca::invoice::payload::{Caea, Voucher};
use crate::arca::invoice::qr;
use crate::arca::invoice::service::InvoicingAuthority;
use crate::encoding::json::to_json;
use crate::journal::sequence::{
    Authorization, AuthorizedVoucher, SequenceHandler, SequenceState, may_issue_offline,
};
use crate::journal::{
    DbResult, DocumentRow, Draft, FinalizedDocument, Finalizer, JournalRuntime, NumberingStatus, RevisionRow,
    SenderIdentity, Series, SeriesTransaction, SubmissionOrder, VersionedJson, apply_fallback,
};
use crate::model::error::Result;
use crate::model::finding::{Finding, finding};

/// The CAEA fallback of one service.
pub(crate) struct CaeaFallback {
    /// The handler that requests CAEs.
    pub ordinary: Arc<SequenceHandler<InvoicingAuthority>>,
    /// The sender that reports vouchers issued under a CAEA.
    pub reporter: SenderIdentity,
    pub refresher: Arc<CaeaRefresher>,
}

impl CaeaFallback {
    /// Issues the sale `key` under today's CAEA if it is eligible, and returns its current row.
    pub fn issue_document(&self, runtime: &JournalRuntime, key: &str) -> Result<DocumentRow> {
        let why = "ARCA cannot be reached, so it is issued under the CAEA";
        apply_fallback(runtime, self.ordinary.as_ref(), key, why, |transaction, row, content| {
            self.build_draft(transaction, row, content)
        })
    }

    fn build_draft(
        &self,
        transaction: &mut SeriesTransaction<SequenceState>,
        row: &DocumentRow,
        content: &RevisionRow,
    ) -> DbResult<Option<Draft<Voucher>>> {
        let issued_at = calendar::OFFSET.to_datetime(self.refresher.service.get_client().clock.now());
        let (today, voucher) = (issued_at.date(), Voucher::decode(content)?);
        let series = self.reporter.get_series(&self.refresher.series.name, row.voucher_type);
        let is_movable =
            content.given_number.is_none() && content.given_date.is_none_or(|date| date == today);
        if !is_movable
            || voucher.payment_due.is_some_and(|due| due < today)
            || transaction.get_numbering_status(&series)? != NumberingStatus::Open
            || !may_issue_offline(transaction, &self.ordinary.authority)?
        {
            return Ok(None);
        }
        let Some(grant) = transaction
            .update_series_state(&self.refresher.series, |codes: &mut CaeaState| codes.use_grant(today))?
        else {
            return Ok(None);
        };
        let voucher =
            Voucher { caea: Some(Caea { code: grant.code, until: grant.until, issued_at }), ..voucher };
        let deadline_ms = calendar::to_start_of_day(calendar::add_days(grant.deadline, 1)).as_millisecond();
        Ok(Some(build_caea_draft(&self.reporter, series, voucher, &row.currency, today, deadline_ms)))
    }
}

/// Builds the draft of a voucher that has a CAEA. Its number is assigned when it is recorded.
fn build_caea_draft(
    reporter: &SenderIdentity,
    series: Series,
    voucher: Voucher,
    currency: &str,
    date: Date,
    deadline_ms: i64,
) -> Draft<Voucher> {
    let Caea { code, until, .. } = voucher.caea.clone().expect("voucher.caea is set by the caller");
    let authorization = Authorization { code: code.clone(), expires: until, findings: Vec::new() };
    let unnumbered = AuthorizedVoucher { number: 0, date, payload: to_json(&voucher), authorization };
    let (environment, issuer) = (reporter.environment, reporter.issuer.clone());
    Draft {
        sender: reporter.clone(),
        series: series.clone(),
        buyer_id: voucher.get_buyer_reference(),
        total: voucher.totals.total,
        currency: currency.to_owned(),
        given_number: None,
        given_date: Some(date),
        sale_date: date,
        deadline_ms,
        payload: voucher,
        finalizer: Some(Finalizer {
            order: SubmissionOrder::ByNumber,
            finalize: Box::new(move |number| {
                let qr = qr::build_qr_text(
                    environment,
                    &issuer,
                    &series,
                    &AuthorizedVoucher { number, ..unnumbered.clone() },
                );
                Ok(FinalizedDocument { signed_file: None, qr, authorization: Some((code.clone(), until)) })
            }),
        }),
    }
}

/// Builds the draft that gives the sale in `content` a `voucher` that ARCA already has under a CAEA.
pub(crate) fn build_adopted_draft(
    reporter: &SenderIdentity,
    content: &RevisionRow,
    point_of_sale: &str,
    voucher: &AuthorizedVoucher,
) -> Result<Draft<Voucher>> {
    let AuthorizedVoucher { number, date, authorization: Authorization { code, expires, .. }, .. } = voucher;
    let caea = Caea { code: code.clone(), until: *expires, issued_at: (*date).into() };
    let payload = Voucher { caea: Some(caea), ..Voucher::decode(content)? };
    let series = reporter.get_series(point_of_sale, payload.voucher_type);
    // It is reported already, so it has no deadline.
    let deadline_ms = calendar::to_start_of_day(Date::constant(9000, 1, 1)).as_millisecond();
    let draft = build_caea_draft(reporter, series, payload, &content.currency, *date, deadline_ms);
    Ok(Draft { given_number: Some(*number), ..draft })
}

/// Builds a revision's draft with the number and the CAEA of the voucher that was delivered.
pub(crate) fn build_caea_revision(
    reporter: &SenderIdentity,
    document: &DocumentRow,
    caea: Option<Caea>,
    draft: Draft<Voucher>,
) -> Result<Draft<Voucher>, Vec<Finding>> {
    let voucher_type = document.voucher_type;
    if draft.series.voucher_type != voucher_type || !reporter.service.starts_with(draft.sender.service) {
        return Err(vec![finding!(
            "handed_over",
            "",
            "the voucher was delivered as type {voucher_type}, and a revision keeps its type and its service",
            "el comprobante se entregó como tipo {voucher_type}, y una revisión conserva su tipo y su servicio",
        )]);
    }
    let voucher = Voucher { caea, ..draft.payload };
    let series = reporter.get_series(&document.series, voucher_type);
    let date = draft.given_date.or(document.voucher_date).unwrap_or_default();
    let revision = build_caea_draft(reporter, series, voucher, &draft.currency, date, document.deadline_ms);
    Ok(Draft { given_number: document.voucher_number, ..revision })
}
