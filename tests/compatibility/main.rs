//! Compatibility with the first release. `cargo test` runs it on SQLite, and `tests/suites/servers` on the servers.

#![allow(clippy::unwrap_used, reason = "test code")]

mod checks;
mod client;
mod dependencies;
mod fixture;
mod issuer;
mod ledger;
mod snapshot;

/// Declares the module `$engine`, with a test for each fixture and check.
macro_rules! declare_tests {
    (#$attribute:tt $engine:ident, $server_url:expr) => {
        mod $engine {
            declare_tests!(#$attribute $server_url => arca, caea, sunat);
            declare_tests!(#$attribute $server_url; caea: sale_during_outage_uses_stored_caea);
        }
    };
    (#$attribute:tt $server_url:expr => $($fixture:ident),+) => {$(
        mod $fixture {
            declare_tests!(#$attribute $server_url; $fixture:
                reads_match_release,
                replay_returns_stored_document_and_other_input_conflicts,
                credit_limit_counts_stored_notes,
                worker_finishes_pending_documents_with_stored_tickets,
                new_sales_and_resolutions_continue_each_series
            );
        }
    )+};
    (#$attribute:tt $server_url:expr; $fixture:ident: $($check:ident),+) => {$(
        #[test]
        #$attribute
        fn $check() {
            crate::checks::$check(&crate::fixture::Fixture::load(stringify!($fixture), &$server_url));
        }
    )+};
}

declare_tests!(
    #[cfg(test)]
    sqlite,
    String::from("sqlite:")
);
declare_tests!(
    #[ignore = "needs a server"]
    postgres,
    talonario_tests::databases::control_server("url", "postgres")
);
declare_tests!(
    #[ignore = "needs a server"]
    mysql,
    talonario_tests::databases::control_server("url", "mysql")
);
declare_tests!(
    #[ignore = "needs a server"]
    mariadb,
    talonario_tests::databases::control_server("url", "mariadb")
);
