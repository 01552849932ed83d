//! WSAA authentication and the shared ticket store.

pub(super) mod login;
pub(super) mod raw_call;
pub(super) mod settings;
pub(super) mod ticket;
pub(super) mod ticket_store;
pub(super) mod transport;
pub(super) mod wsaa;
