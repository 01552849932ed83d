//! HTTP over TLS, and SOAP envelopes.

pub(crate) mod dns_cache;
pub(crate) mod http;
pub(crate) mod soap;
pub(crate) mod tls;
