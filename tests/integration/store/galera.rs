//! A three-node cluster that takes writes on every node.

use talonario::{Database, SchemaState, Talonario};
use talonario_tests::databases::{TempDatabase, control_server};
use talonario_tests::fixtures::*;

use crate::server::issue_with_retries;
use crate::{build_timing, run_concurrently};

#[test]
#[ignore = "needs a cluster"]
fn issue_through_three_nodes_survives_node_kill() {
    let database = TempDatabase::create_empty(&control_server("url", "galera1"));
    let nodes = ["galera1", "galera2", "galera3"].map(|name| control_server("url", name));
    let nodes = nodes.each_ref().map(|url| url.split(['@', '/']).nth(3).unwrap());
    // Each replica connects to its own node, with the next one as a fallback.
    let urls = [0, 1, 2]
        .map(|index| database.build_url_via(&format!("{},{}", nodes[index], nodes[(index + 1) % 3])));
    for statuses in run_concurrently(3, |index| Database::new(&urls[index]).unwrap().migrate(None).unwrap()) {
        assert!(statuses.iter().all(|status| status.state == SchemaState::Current));
    }

    let fixture = ArcaFixture::with_database(&database.url, build_timing());
    fixture.sandbox.set_latency_ms(20);
    let clients =
        urls.map(|url| Talonario::open(&url, &build_keyring(), build_options(build_timing())).unwrap());
    run_concurrently(4, |thread| match clients.get(thread) {
        // Adjacent replicas share half of their keys, and all share one series.
        Some(client) => {
            let first = thread as i64 * 100;
            issue_with_retries(
                &client.arca(fixture.build_issuer()).unwrap(),
                &build_sales(first..first + 200),
            );
        }
        None => {
            wait_until("issuing has started", || fixture.sandbox.vouchers().len() >= 60);
            control_server("kill", "galera3");
            assert!(fixture.sandbox.vouchers().len() < 300, "the kill came too late to prove anything");
        }
    });

    assert_eq!((fixture.sandbox.calls(LOGIN), fixture.sandbox.vouchers().len()), (1, 400));
    for client in &clients {
        assert_vouchers_match(
            &list_all_documents(&client.journal(TAX_ID).unwrap()),
            &fixture.sandbox.vouchers(),
        );
    }
}
