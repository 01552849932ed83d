//! Finds a tenant's documents by date, state, buyer and number.

use std::collections::HashMap;

use jiff::civil::Date;
use serde::Serialize;

use super::reader::{load_document, to_documents, validate_page_size};
use crate::encoding::json::truncate_text;
use crate::journal::corruption::check_integrity;
use crate::journal::identity::normalize_search_term;
use crate::journal::{DocumentRow, JournalReader, RevisionRow};
use crate::model::document::{Document, State};
use crate::model::error::{Error, Result};
use crate::model::finding::finding;
use crate::store::repository::revisions::load_revisions;
use crate::store::repository::search::{self, Cursor, Filter};

/// A revision may have 8 MiB, so few are held at once.
const PERIOD_PAGE_SIZE: usize = 50;

/// Search criteria. A document must match every field that is given.
#[derive(Clone, Debug, Default, PartialEq, uniffi::Record)]
pub struct Search {
    /// The earliest date on the voucher. A sale that has no number yet has no date either.
    #[uniffi(default = None)]
    pub first_day: Option<Date>,
    /// The latest date on the voucher.
    #[uniffi(default = None)]
    pub last_day: Option<Date>,
    /// Its state.
    #[uniffi(default = None)]
    pub state: Option<State>,
    /// The buyer's whole id, such as a CUIT, RUC or DNI. Punctuation and leading zeros are ignored.
    #[uniffi(default = None)]
    pub buyer_id: Option<String>,
    /// ARCA's point of sale, or SUNAT's series.
    #[uniffi(default = None)]
    pub series: Option<String>,
    /// The authority's code for the kind of voucher.
    #[uniffi(default = None)]
    pub voucher_type: Option<i32>,
    /// Its number in the series.
    #[uniffi(default = None)]
    pub number: Option<i64>,
}

/// One page of a search.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct Matches {
    /// By date if the search names a day, and then in the order of recording.
    pub documents: Vec<Document>,
    /// Where the next page of the same search starts; absent after the last page.
    pub cursor: Option<String>,
}

pub(crate) fn search_documents(
    reader: &JournalReader,
    search: &Search,
    cursor: Option<&str>,
    limit: i32,
) -> Result<Matches> {
    let (limit, after) = (validate_page_size(limit)?, cursor.map(parse_cursor).transpose()?);
    let filter = build_filter(reader, search)?;
    let mut rows = reader.read(|db| search::search_documents(db, &filter, after.as_ref(), limit + 1))?;
    let cursor = (rows.len() > limit).then(|| format_cursor(&rows[limit - 1]));
    rows.truncate(limit);
    Ok(Matches { documents: to_documents(&reader.runtime, rows)?, cursor })
}

/// A page of documents in recording order, after the one with the key `after`.
pub(crate) fn list_documents(
    reader: &JournalReader,
    after: Option<&str>,
    limit: i32,
) -> Result<Vec<Document>> {
    let (limit, filter) = (validate_page_size(limit)?, build_filter(reader, &Search::default())?);
    let rows = reader.read(|db| {
        let after = after.map(|key| load_document(db, &reader.tenant, key)).transpose()?;
        search::search_documents(db, &filter, after.as_ref().map(Cursor::from).as_ref(), limit)
    })?;
    to_documents(&reader.runtime, rows)
}

/// Visits the documents dated in a period that `is_included` accepts, each with its current revision.
pub(in crate::journal) fn iterate_period(
    reader: &JournalReader,
    (first_day, last_day): (Date, Date),
    is_included: impl Fn(&DocumentRow) -> bool,
    mut visit: impl FnMut(DocumentRow, &RevisionRow) -> Result<()>,
) -> Result<()> {
    let search = Search { first_day: Some(first_day), last_day: Some(last_day), ..Search::default() };
    let (filter, mut after) = (build_filter(reader, &search)?, None);
    loop {
        let mut rows =
            reader.read(|db| search::search_documents(db, &filter, after.as_ref(), PERIOD_PAGE_SIZE))?;
        let Some(last) = rows.last() else { return Ok(()) };
        after = Some(Cursor::from(last));
        rows.iter().try_for_each(|row| check_integrity(&reader.runtime, row))?;
        rows.retain(&is_included);
        let ids: Vec<_> = rows.iter().map(DocumentRow::get_revision_id).collect();
        let revisions = reader.read(|db| load_revisions(db, &ids))?;
        let revisions: HashMap<_, _> = revisions.iter().map(|row| (row.revision_id, row)).collect();
        rows.into_iter().zip(&ids).try_for_each(|(row, id)| visit(row, revisions[id]))?;
    }
}

fn build_filter(reader: &JournalReader, search: &Search) -> Result<Filter> {
    let Search { first_day, last_day, state, buyer_id, series: series_name, voucher_type, number } = search;
    let (first, last) = (first_day.unwrap_or(Date::ZERO), last_day.unwrap_or(Date::MAX));
    if first > last {
        return Err(Error::invalid(finding!(
            "period",
            "last_day",
            "{last} is before `first_day`, {first}",
            "{last} es anterior a `first_day`, {first}",
        )));
    }
    let mut filter = Filter {
        tenant_hash: reader.tenant.hash,
        buyer_hash: buyer_id.as_ref().map(|id| reader.tenant.hash_buyer_id(id)),
        state: *state,
        dates: first_day.or(*last_day).map(|_| (first, last)),
        ..Filter::default()
    };
    if series_name.is_some() || voucher_type.is_some() || number.is_some() {
        let matching = reader.list_series()?.into_iter().filter(|(series, _)| {
            series_name
                .as_ref()
                .is_none_or(|name| normalize_search_term(name) == normalize_search_term(&series.name))
                && voucher_type.is_none_or(|code| code == series.voucher_type)
        });
        match *number {
            Some(number) => {
                filter.fiscal_ids = Some(matching.map(|(series, _)| series.get_fiscal_id(number)).collect())
            }
            None => filter.queue_hashes = Some(matching.map(|(_, queue)| queue.queue_hash).collect()),
        }
    }
    Ok(filter)
}

fn format_cursor(row: &DocumentRow) -> String {
    let date = row.voucher_date.map(|date| date.to_string()).unwrap_or_default();
    format!("{date}_{}_{}", row.created_us, row.document_hash)
}

fn parse_cursor(cursor: &str) -> Result<Cursor> {
    let parse = || {
        let [date, created_us, hash] = cursor.split('_').collect::<Vec<_>>()[..] else { return None };
        let date = if date.is_empty() { None } else { Some(date.parse().ok()?) };
        Some(Cursor { date, created_us: created_us.parse().ok()?, document_hash: hash.parse().ok()? })
    };
    parse().ok_or_else(|| {
        let cursor = truncate_text(cursor);
        Error::invalid(finding!(
            "cursor",
            "cursor",
            "{cursor:?} is invalid; pass `Matches.cursor` from the previous page",
            "{cursor:?} no es válido; pase `Matches.cursor` de la página anterior",
        ))
    })
}
