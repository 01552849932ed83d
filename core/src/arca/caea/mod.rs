//! Contingency issuing under a CAEA, the authorization code that ARCA grants in advance for each half-month.
//!
//! A sale whose CAE request cannot reach ARCA moves to the contingency point of sale, where it is numbered and
//! becomes deliverable. A separate queue later reports it to ARCA in sequence.

mod fallback;
mod health;
mod refresh;
mod state;

pub(super) use fallback::{CaeaFallback, build_adopted_draft, build_caea_revision};
pub(super) use health::{check_coverage, check_numbering};
pub(super) use refresh::CaeaRefresher;
