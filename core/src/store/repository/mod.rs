//! The row types, each with the queries that use anything but its primary key.

pub(crate) mod clocks;
pub(crate) mod dependencies;
pub(crate) mod documents;
pub(crate) mod files;
pub(crate) mod history;
pub(crate) mod issuers;
pub(crate) mod metadata;
pub(crate) mod queues;
pub(crate) mod remote_vouchers;
pub(crate) mod revisions;
pub(crate) mod search;
pub(crate) mod series;
pub(crate) mod tickets;
