//! A transport-independent HTTP response.

use serde::{Deserialize, Serialize};

/// An authority's HTTP response.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Response {
    /// The HTTP status.
    pub status: i32,
    /// The `Content-Type` header; empty when there is none.
    pub content_type: String,
    /// The body.
    pub body: String,
}

impl Response {
    pub(crate) fn new(status: i32, content_type: &str, body: String) -> Self {
        Self { status, content_type: content_type.to_owned(), body }
    }

    pub(crate) fn xml(status: i32, body: String) -> Self {
        Self::new(status, "text/xml; charset=utf-8", body)
    }

    pub(crate) fn empty(status: i32) -> Self {
        Self::new(status, "", String::new())
    }

    /// The error page of a load balancer or a captive portal.
    pub(crate) fn html_page(status: i32) -> Self {
        let page = format!(
            "<!DOCTYPE html>\n<html><head><title>Talonario Sandbox</title></head>\n\
             <body><h2>Servicio no disponible</h2><hr><p>HTTP {status}</body></html>\n"
        );
        Self::new(status, "text/html; charset=utf-8", page)
    }

    /// Keeps the first half of the body.
    pub(crate) fn truncate_body(mut self) -> Self {
        self.body.truncate(self.body.floor_char_boundary(self.body.len() / 2));
        self
    }
}
