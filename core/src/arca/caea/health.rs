//! Health check: whether a contingency point of sale can sell today.

use jiff::civil::Date;

use super::refresh::CaeaRefresher;
use super::state::CaeaState;
use crate::journal::{JournalReader, NumberingStatus, Series};
use crate::model::error::Result;
use crate::model::finding::{Finding, finding};

/// Returns an error if a series of the contingency point of sale is closed.
pub(crate) fn check_numbering(journal: &JournalReader, refresher: &CaeaRefresher) -> Result<Option<Finding>> {
    let point = &refresher.series.name;
    for code in &refresher.voucher_types {
        if journal.get_numbering_status(&refresher.sender.get_series(point, *code))?
            == NumberingStatus::Closed
        {
            return Ok(Some(finding!(
                "caea_closed",
                "point_of_sale",
                "point of sale {point} cannot sell in an outage, because it may have given numbers that this journal lacks: open it with `talonario open-series {point}`",
                "el punto de venta {point} no podría vender durante una caída porque pudo haber dado números que este diario no tiene: ábralo con `talonario open-series {point}`",
            )));
        }
    }
    Ok(None)
}

/// Returns a warning unless `series` has a stored CAEA for `day`.
pub(crate) fn check_coverage(journal: &JournalReader, series: &Series, day: Date) -> Result<Option<Finding>> {
    let codes: CaeaState = journal.load_series_state(series)?;
    let point = &series.name;
    let missing = finding!(
        "caea_missing",
        "",
        "point of sale {point} has no CAEA for {day}, so it cannot sell in an outage: the worker fetches it",
        "el punto de venta {point} no tiene CAEA para el {day} y no podría vender durante una caída: lo obtiene el worker",
    );
    Ok(codes.find_grant(day).is_none().then(|| missing.into_warning()))
}
