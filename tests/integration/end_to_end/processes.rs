//! Several real processes on one database file.

use talonario::{Talonario, Timing};
use talonario_sandbox::{FaultKind, Sandbox, SandboxOptions};
use talonario_tests::fixtures::*;
use talonario_tests::processes::IssuerProcesses;

const ISSUER_PROGRAM: &str = env!("CARGO_BIN_EXE_issuer_process");

#[test]
fn issue_from_concurrent_processes_logs_in_once_and_encrypts_token() {
    let sandbox = Sandbox::start(SandboxOptions { latency_ms: 30, ..SandboxOptions::default() }).unwrap();
    let directory = tempfile::tempdir().unwrap();
    let database = format!("sqlite:{}", directory.path().join("new.db").display());
    let processes = IssuerProcesses {
        program: ISSUER_PROGRAM,
        database: &database,
        sandbox: &sandbox,
        timing: Timing::default(),
    };
    let running: Vec<_> = (0..8).map(|index| processes.start(index * 5..index * 5 + 5, 1)).collect();
    assert!(running.into_iter().all(|process| process.wait_with_output().unwrap().status.success()));
    assert_eq!((sandbox.calls(LOGIN), sandbox.vouchers().len(), sandbox.error_count(10016)), (1, 40, 0));

    let client = Talonario::open(&database, &build_keyring(), None).unwrap();
    assert_vouchers_match(&list_all_documents(&client.journal(TAX_ID).unwrap()), &sandbox.vouchers());
    let wsaa = client.wsaa(build_issuer(&sandbox.url(), CERTIFICATE.clone()).login()).unwrap();
    let ticket = wsaa.ticket("wsfe", None).unwrap();
    let files =
        directory.path().read_dir().unwrap().flat_map(|file| std::fs::read(file.unwrap().path()).unwrap());
    let stored = String::from_utf8_lossy(&files.collect::<Vec<_>>()).into_owned();
    assert!(
        stored.contains("sale-39") && !stored.contains(&ticket.token()) && !stored.contains(&ticket.sign())
    );
    assert_eq!(sandbox.calls(LOGIN), 1);
}

#[test]
fn issue_killed_before_response_is_recovered_by_next_issue() {
    let fixture = ArcaFixture::new(Timing::default());
    fixture.inject_fault(AUTHORIZE, FaultKind::DelayReply { ms: 25_000 }, 1);
    let mut process = IssuerProcesses {
        program: ISSUER_PROGRAM,
        database: &fixture.get_database_url(),
        sandbox: &fixture.sandbox,
        timing: Timing::default(),
    }
    .start(0..1, 1);
    wait_until("the voucher is granted", || fixture.sandbox.vouchers().len() == 1);
    process.kill().and(process.wait()).unwrap();

    // The default wait is 15 s, so this also shows that the series is unblocked within that time.
    assert_eq!(fixture.issue_invoice("next", 5).number, Some(2));
    assert!(fixture.get_document("sale-0").deliverable);
    fixture.assert_vouchers_match();
}

#[test]
fn issue_10000_sales_under_sigkill_and_faults_authorizes_each_once() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let kill_count = IssuerProcesses {
        program: ISSUER_PROGRAM,
        database: &fixture.get_database_url(),
        sandbox: &fixture.sandbox,
        timing: build_fast_timing(),
    }
    .issue_with_random_kills(10_000);
    println!(
        "{kill_count} kills, {} requests, {} queries",
        fixture.sandbox.calls(AUTHORIZE),
        fixture.sandbox.calls(QUERY_VOUCHER)
    );
    assert!(kill_count >= 20, "only {kill_count} kills");
}
