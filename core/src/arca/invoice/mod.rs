//! ARCA's invoice family: invoices and notes through WSFEv1, WSFEXv1 and WSMTXCA.

pub(super) mod audit;
pub(super) mod caea_grant;
pub(super) mod credit_note;
mod credit_replay;
pub(super) mod exchange_rates;
pub(super) mod import;
pub(super) mod input;
mod items;
pub(super) mod payload;
pub(super) mod preview;
pub(super) mod print_model;
pub(super) mod qr;
pub(super) mod queries;
pub(super) mod query_results;
pub(super) mod regimes;
mod remote_input;
pub(super) mod report_row;
pub(super) mod response;
pub(super) mod seller;
pub(super) mod service;
#[cfg(test)]
pub(super) mod stored_format;
#[cfg(any(test, fuzzing))]
pub(super) mod test_support;
pub(super) mod totals;
mod validation;
pub(super) mod voucher_type;
pub(super) mod wsfe;
pub(super) mod wsfex;
pub(super) mod wsmtxca;
