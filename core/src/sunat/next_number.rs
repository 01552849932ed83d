//! Proposes a series' next number from the journal and from the CDRs that SUNAT has on file.

use super::codes::{self, SunatKind};
use super::issuer::Issuer;
use crate::encoding::json::truncate_text;
use crate::journal::MAX_NUMBER;
use crate::model::error::{Error, Result};
use crate::model::finding::finding;
use crate::model::next_number::NextNumber;

/// Withdrawn and unsent documents leave gaps, so the search ends only after this many numbers without a CDR.
const MAX_GAP: i64 = 20;

impl Issuer {
    pub fn propose_next_number(&self, series: &str, kind: SunatKind) -> Result<NextNumber> {
        let name = codes::normalize_series(series);
        let Some(base_kind) = SunatKind::from_series(&name).filter(|base| *base == kind || kind.is_note())
        else {
            let series = truncate_text(series);
            return Err(Error::invalid(finding!(
                "1001",
                "series",
                "series {series:?} is not valid for kind {kind}: a series is F for facturas or B for boletas and three letters or digits",
                "series {series:?} no es válida para kind {kind}: una serie es F para facturas o B para boletas y tres letras o dígitos",
            )));
        };
        let (reader, service) = (&self.journal.reader, &self.get_handler().services.bill_service);
        let series = self.journal.sender.get_series(&name, kind.code());
        let mut last_number =
            reader.get_last_number(&series)?.max(reader.runtime.get_next_number(&series)? - 1);
        let is_queried = base_kind == SunatKind::Factura && service.cdr_url.is_some();
        if is_queried {
            last_number =
                find_last_number(last_number, |number| match service.fetch_cdr_by_number(&series, number) {
                    Ok(response) => Ok(response.value.is_some()),
                    Err(error) => Err(error.to_request_error().into()),
                })?;
        }
        Ok(NextNumber { series: name, voucher_type: kind.code(), number: last_number + 1, is_queried })
    }
}

/// The highest number on file from `last_number` on, by exponential search.
fn find_last_number(mut last_number: i64, is_on_file: impl Fn(i64) -> Result<bool>) -> Result<i64> {
    let (mut step, mut gap) = (1, 0);
    while gap < MAX_GAP {
        let number = last_number + gap + step;
        if number <= MAX_NUMBER && is_on_file(number)? {
            (last_number, step, gap) = (number, step * 2, 0);
        } else if step > 1 {
            step = 1;
        } else {
            gap += 1;
        }
    }
    Ok(last_number)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn find_last_number_with_gap_in_long_series_needs_few_queries() {
        let query_count = Cell::new(0);
        let is_on_file = |number| {
            query_count.update(|count| count + 1);
            Ok(number <= 50_000 || number == 50_015)
        };
        assert_eq!(find_last_number(3, is_on_file).unwrap(), 50_015);
        assert!(query_count.get() < 200, "{query_count:?}");
    }
}
