//! Issuing under a CAEA, on the simulated clock and transport.

use std::sync::Arc;

use talonario::*;
use talonario_sandbox::FaultKind;
use talonario_tests::fixtures::*;
use talonario_tests::simulation::{CallOutcome, Replica, ScriptStep, Simulation, WorkloadConfig};

const DAY_MS: i64 = 86_400_000;

struct ContingencyFixture {
    simulation: Arc<Simulation>,
    replica: Replica,
    service: ArcaService,
}

impl ContingencyFixture {
    /// Starts on 2027-01-05 and runs the worker once.
    fn new(service: ArcaService) -> Self {
        let simulation = Simulation::new(1, "2027-01-05T15:00:00Z".parse().unwrap());
        simulation.lock_state().workload = WorkloadConfig { service, has_caea: true };
        simulation.authority.add_point_of_sale(TAX_ID, 1, service.as_str(), false).unwrap();
        simulation
            .authority
            .add_point_of_sale(TAX_ID, CONTINGENCY_POINT_OF_SALE, service.as_str(), true)
            .unwrap();
        let fixture =
            Self { replica: simulation.start_replica(0, Options::default()).unwrap(), simulation, service };
        fixture.run_worker_after(0);
        fixture
    }

    fn set_outage(&self, outcome: Option<CallOutcome>) {
        self.simulation.lock_state().outage = outcome;
    }

    fn issue_invoice(&self, key: &str, amount: i64) -> Document {
        self.replica.arca.issue(key, convert_to_service(self.service, build_invoice(amount)), None).unwrap()
    }

    fn run_worker_after(&self, delay_ms: i64) {
        self.simulation.advance_clock_ms(delay_ms);
        self.replica.client.run_due(None).unwrap();
    }

    fn get_document(&self, key: &str) -> Document {
        self.replica.arca.journal().get(key).unwrap().unwrap()
    }

    fn assert_vouchers_match(&self) {
        assert_vouchers_match(
            &list_all_documents(&self.replica.arca.journal()),
            &self.simulation.authority.vouchers(),
        );
    }
}

fn get_voucher_summary(document: &Document) -> (&str, i64, bool) {
    (&document.series, document.number.unwrap_or_default(), document.deliverable)
}

#[test]
fn issue_during_outage_is_deliverable_and_reported_afterwards() {
    for service in [ArcaService::Wsfe, ArcaService::Wsmtxca] {
        let fixture = ContingencyFixture::new(service);
        assert_eq!(get_voucher_summary(&fixture.issue_invoice("before", 100)), ("1", 1, true));
        fixture.set_outage(Some(CallOutcome::Unreachable));
        let issued: Vec<_> =
            (1..=8).map(|index| fixture.issue_invoice(&format!("sale-{index}"), 100 + index)).collect();
        for (number, document) in (1..).zip(&issued) {
            assert_eq!((get_voucher_summary(document), document.pending), (("9", number, true), true));
            assert_eq!(
                document.authorization_code.as_ref(),
                Some(&fixture.simulation.authority.caeas()[0].code)
            );
        }
        assert_eq!(get_voucher_summary(&fixture.issue_invoice("sale-3", 103)), ("9", 3, true));
        assert!(fixture.replica.arca.withdraw("sale-3", "operator", "left").is_err());
        let note = fixture.replica.arca.credit("note", "sale-3", None, None).unwrap();
        assert_eq!((get_voucher_summary(&note), note.voucher_type), (("9", 1, true), 8));

        fixture.set_outage(None);
        fixture.run_worker_after(600_000);
        fixture.run_worker_after(600_000);
        for before in issued {
            let after = fixture.get_document(&before.key);
            assert_eq!((after.state, after.qr), (State::Authorized, before.qr));
        }
        assert_eq!(get_voucher_summary(&fixture.issue_invoice("after", 100)), ("1", 2, true));
        fixture.assert_vouchers_match();
    }
}

#[test]
fn issue_with_unknown_outcome_never_falls_back_to_caea() {
    let fixture = ContingencyFixture::new(ArcaService::Wsfe);
    fixture.issue_invoice("before", 100);
    fixture.set_outage(Some(CallOutcome::Delayed));
    for _ in 0..2 {
        let unresolved = fixture.issue_invoice("unresolved", 200);
        assert_eq!((get_voucher_summary(&unresolved), unresolved.pending), (("1", 2, false), true));
    }
    assert_eq!(get_voucher_summary(&fixture.issue_invoice("next", 300)), ("9", 1, true));
    fixture.set_outage(None);
    fixture.simulation.deliver_delayed_request(0);
    fixture.run_worker_after(600_000);
    assert_eq!(get_voucher_summary(&fixture.get_document("unresolved")), ("1", 2, true));
    fixture.assert_vouchers_match();
}

#[test]
fn issue_without_outage_or_eligibility_does_not_use_caea() {
    let fixture = ContingencyFixture::new(ArcaService::Wsfe);
    fixture.simulation.lock_state().script.push_back(ScriptStep::Call(
        AUTHORIZE,
        CallOutcome::Faulty(FaultKind::ErrorCode { code: 601, processed: false }),
    ));
    assert_eq!(get_voucher_summary(&fixture.issue_invoice("not delegated", 100)), ("1", 0, false));
    fixture.set_outage(Some(CallOutcome::Unreachable));
    let numbered = ArcaInvoice { number: Some(2), ..build_invoice(100) };
    assert!(!fixture.replica.arca.issue("own number", numbered, None).unwrap().deliverable);
    let direct = ArcaInvoice { point_of_sale: CONTINGENCY_POINT_OF_SALE, ..build_invoice(100) };
    assert_eq!(
        list_codes(fixture.replica.arca.issue("direct", direct, None).unwrap_err().findings()),
        ["contingency"]
    );
    fixture.simulation.advance_clock_ms(11 * DAY_MS);
    assert!(!fixture.issue_invoice("no code for this half", 100).deliverable);
}

#[test]
fn report_after_rejection_blocks_later_reports_until_revision() {
    let fixture = ContingencyFixture::new(ArcaService::Wsfe);
    fixture.set_outage(Some(CallOutcome::Unreachable));
    ["a", "b", "c"].into_iter().for_each(|key| _ = fixture.issue_invoice(key, 100));
    fixture.set_outage(None);
    fixture.simulation.lock_state().script.push_back(ScriptStep::Call(
        AUTHORIZE,
        CallOutcome::Faulty(FaultKind::Refuse { index: 1, code: 724 }),
    ));
    fixture.run_worker_after(600_000);
    let list_states = || ["a", "b", "c"].map(|key| fixture.get_document(key).state);
    assert_eq!(list_states(), [State::Authorized, State::ManualReview, State::Prepared]);
    assert_eq!(
        (get_voucher_summary(&fixture.get_document("c")), list_codes(&fixture.get_document("c").findings)),
        (("9", 3, true), vec!["gap"])
    );
    assert!(fixture.replica.arca.resolve("b", Resolution::Withdraw, "operator", "wrong").is_err());

    let revised = fixture.replica.arca.revise("b", build_invoice(150), None).unwrap();
    assert_eq!(
        (get_voucher_summary(&revised), list_codes(&revised.findings)),
        (("9", 2, true), vec!["copy_void", "gap"])
    );
    fixture.run_worker_after(0);
    assert_eq!(list_states(), [State::Authorized; 3]);
    fixture.assert_vouchers_match();
}

#[test]
fn revise_with_unanswered_report_is_not_deliverable() {
    let fixture = ContingencyFixture::new(ArcaService::Wsfe);
    fixture.set_outage(Some(CallOutcome::Unreachable));
    fixture.issue_invoice("sale", 100);
    fixture.set_outage(None);
    let error = CallOutcome::Faulty(FaultKind::Refuse { index: 0, code: 724 });
    fixture
        .simulation
        .lock_state()
        .script
        .extend([ScriptStep::Call(AUTHORIZE, CallOutcome::Delayed), ScriptStep::Call(AUTHORIZE, error)]);
    fixture.run_worker_after(600_000);
    assert_eq!(
        get_voucher_summary(&fixture.replica.arca.revise("sale", build_invoice(150), None).unwrap()),
        ("9", 1, false)
    );
    fixture.simulation.deliver_delayed_request(0);
    fixture.run_worker_after(600_000);
    assert_eq!(
        (fixture.get_document("sale").total, fixture.get_document("sale").deliverable),
        (100.into(), true)
    );
    fixture.assert_vouchers_match();
}

#[test]
fn worker_with_contingency_prefetches_caeas_and_reports_unused_ones() {
    for service in [ArcaService::Wsfe, ArcaService::Wsmtxca] {
        let fixture = ContingencyFixture::new(service);
        let list_caeas = || -> Vec<_> {
            fixture
                .simulation
                .authority
                .caeas()
                .into_iter()
                .map(|caea| (caea.half, caea.unused_points_of_sale))
                .collect()
        };
        fixture.run_worker_after(6 * DAY_MS);
        assert_eq!(list_caeas(), [(1, vec![])]);
        // The response with the second half-month's CAEA is lost, so the worker must query it.
        fixture.replica.arca.queries(Some(service)).unwrap().last_number(1, 6).unwrap();
        fixture.simulation.advance_clock_ms(DAY_MS / 2 - 60_000);
        fixture.replica.arca.queries(Some(service)).unwrap().last_number(1, 6).unwrap();
        fixture.set_outage(Some(CallOutcome::ReplyLost));
        fixture.run_worker_after(3_600_000);
        fixture.set_outage(None);
        fixture.run_worker_after(DAY_MS);
        assert_eq!(list_caeas(), [(1, vec![]), (2, vec![])]);

        fixture.set_outage(Some(CallOutcome::Unreachable));
        fixture.simulation.advance_clock_ms(4 * DAY_MS);
        assert_eq!(
            fixture.issue_invoice("on the 17th", 100).authorization_code.unwrap(),
            fixture.simulation.authority.caeas()[1].code
        );
        fixture.set_outage(None);
        fixture.run_worker_after(600_000);
        fixture.run_worker_after(17 * DAY_MS);
        assert_eq!(list_caeas(), [(1, vec![CONTINGENCY_POINT_OF_SALE]), (2, vec![]), (1, vec![])]);
    }
}

#[test]
fn issue_after_restore_and_import_of_caea_voucher_adopts_it_under_own_key() {
    let mut fixture = ContingencyFixture::new(ArcaService::Wsfe);
    fixture.issue_invoice("before", 100);
    let backup = fixture.simulation.copy_database();
    fixture.set_outage(Some(CallOutcome::Unreachable));
    let lost = fixture.issue_invoice("lost", 101);
    fixture.set_outage(None);
    fixture.simulation.run_worker(&fixture.replica.client);
    fixture.simulation.restore_backup(backup);
    fixture.replica = fixture.simulation.start_replica(0, Options::default()).unwrap();

    let arca = &fixture.replica.arca;
    let outcome = arca.import_vouchers(CONTINGENCY_POINT_OF_SALE, 6, None, None, None).unwrap().remove(0);
    let imported = fixture.get_document(&outcome.key.unwrap());
    assert_eq!((&imported.service, &imported.qr), (&lost.service, &lost.qr));
    assert_eq!(list_codes(&fixture.issue_invoice("lost", 101).findings), ["voucher_exists"]);
    arca.adopt_matches("Ana", "restored").unwrap();
    fixture.simulation.run_worker(&fixture.replica.client);
    let adopted = fixture.get_document("lost");
    assert_eq!((adopted.state, get_voucher_summary(&adopted)), (State::Authorized, ("9", 1, true)));
    fixture.assert_vouchers_match();
}
