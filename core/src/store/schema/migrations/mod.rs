//! The numbered migrations. A released one never changes, and none depends on a row struct.

mod v001;
mod v002;

use super::definition::Step;

pub const INVOICING: &[&[Step]] = &[v001::INVOICING, v002::INVOICING];
pub const TICKETS: &[&[Step]] = &[v001::TICKETS];
