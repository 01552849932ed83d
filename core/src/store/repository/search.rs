//! Paginated document search, always through the most selective index.

use jiff::civil::Date;

use super::documents::DocumentRow;
use crate::crypto::hash::Hash;
use crate::model::document::State;
use crate::store::Value;
use crate::store::db::{Db, DbResult, build_placeholders};
use crate::store::keys::FiscalId;
use crate::store::sql_value::SqlValue;

/// The conditions that a document must meet. A list matches any of its elements.
#[derive(Clone, Default)]
pub struct Filter {
    pub tenant_hash: Hash,
    pub fiscal_ids: Option<Vec<FiscalId>>,
    pub queue_hashes: Option<Vec<Hash>>,
    pub buyer_hash: Option<Hash>,
    pub state: Option<State>,
    /// The first and the last voucher date, inclusive.
    pub dates: Option<(Date, Date)>,
}

/// A document's sort key in a search: its date if the filter has dates, then its recording order.
pub struct Cursor {
    pub date: Option<Date>,
    pub created_us: i64,
    pub document_hash: Hash,
}

impl From<&DocumentRow> for Cursor {
    fn from(row: &DocumentRow) -> Self {
        Self { date: row.voucher_date, created_us: row.created_us, document_hash: row.document_hash }
    }
}

struct Condition<'a> {
    column: &'static str,
    comparison: String,
    parameters: Vec<Value<'a>>,
}

impl<'a> Condition<'a> {
    fn equal(column: &'static str, value: &'a impl SqlValue) -> Self {
        Self { column, comparison: "= ?".to_owned(), parameters: vec![value.to_value()] }
    }

    fn one_of(column: &'static str, values: &'a [impl SqlValue]) -> Self {
        let comparison = format!("IN {}", build_placeholders(values.len()));
        Self { column, comparison, parameters: values.iter().map(SqlValue::to_value).collect() }
    }

    fn between(column: &'static str, first: &'a Date, last: &'a Date) -> Self {
        if first == last {
            return Self::equal(column, first);
        }
        let parameters = vec![first.to_value(), last.to_value()];
        Self { column, comparison: "BETWEEN ? AND ?".to_owned(), parameters }
    }
}

impl Filter {
    /// The most selective condition comes first.
    fn list_conditions(&self) -> Vec<Condition<'_>> {
        let state = self.state.as_ref().map(|state| Condition::equal("state", state));
        let dates = self.dates.as_ref().map(|(first, last)| Condition::between("voucher_date", first, last));
        // Nearly every document is authorized, so any other state is selective.
        let (narrower, wider) =
            if self.state == Some(State::Authorized) { (dates, state) } else { (state, dates) };
        let conditions = [
            self.fiscal_ids.as_ref().map(|ids| Condition::one_of("fiscal_hash", ids)),
            self.buyer_hash.as_ref().map(|hash| Condition::equal("buyer_hash", hash)),
            narrower,
            wider,
            Some(Condition::equal("tenant_hash", &self.tenant_hash)),
            self.queue_hashes.as_ref().map(|hashes| Condition::one_of("queue_hash", hashes)),
        ];
        conditions.into_iter().flatten().collect()
    }
}

pub fn search_documents(
    db: &mut Db,
    filter: &Filter,
    after: Option<&Cursor>,
    limit: usize,
) -> DbResult<Vec<DocumentRow>> {
    if filter.fiscal_ids.as_ref().is_some_and(Vec::is_empty)
        || filter.queue_hashes.as_ref().is_some_and(Vec::is_empty)
    {
        return Ok(Vec::new());
    }
    let (Some((_, last)), Some(date)) = (filter.dates, after.and_then(|cursor| cursor.date)) else {
        return select_page(db, filter, after, limit);
    };
    // The rest of the cursor's date, then the later dates. A single query would scan that date from its start.
    let with_dates = |dates| Filter { dates: Some(dates), ..filter.clone() };
    let mut rows = select_page(db, &with_dates((date, date)), after, limit)?;
    if let Some(next) = date.tomorrow().ok().filter(|next| *next <= last && rows.len() < limit) {
        rows.extend(select_page(db, &with_dates((next, last)), None, limit - rows.len())?);
    }
    Ok(rows)
}

fn select_page(
    db: &mut Db,
    filter: &Filter,
    after: Option<&Cursor>,
    limit: usize,
) -> DbResult<Vec<DocumentRow>> {
    let conditions = filter.list_conditions();
    let leading_column = conditions[0].column;
    let (mut clauses, mut all_parameters) = (Vec::new(), Vec::new());
    for Condition { column, comparison, parameters } in conditions {
        // A planner without statistics picks the wrong index, and COALESCE is the only hint that every engine obeys.
        let uses_index = column == leading_column
            || column == "tenant_hash" && matches!(leading_column, "state" | "voucher_date");
        clauses.push(match uses_index {
            true => format!("{column} {comparison}"),
            false => format!("COALESCE({column}, {column}) {comparison}"),
        });
        all_parameters.extend(parameters);
    }
    if let Some(Cursor { created_us, document_hash, .. }) = after {
        clauses.push("created_us >= ? AND (created_us > ? OR document_hash > ?)".to_owned());
        all_parameters.extend([created_us.to_value(), created_us.to_value(), document_hash.to_value()]);
    }
    let date_order =
        if filter.dates.is_some_and(|(first, last)| first != last) { "voucher_date, " } else { "" };
    let clauses = clauses.join(" AND ");
    db.select(
        &format!("WHERE {clauses} ORDER BY {date_order}created_us, document_hash LIMIT {limit}"),
        &all_parameters,
    )
}
