//! The date of an ARCA sale that waits in the queue.

use std::sync::Arc;

use jiff::ToSpan;
use jiff::civil::{Date, date};
use serde_json::json;
use talonario::{
    ArcaConcept, ArcaFce, ArcaInvoice, ArcaSale, ArcaService, ArcaTransfer, Document, Error, Options,
    Resolution, State, Wait, from_json_value,
};
use talonario_tests::fixtures::{
    AUTHORIZE, ArcaFixture, TAX_ID, assert_vouchers_match, build_fast_timing, list_all_documents, list_codes,
};
use talonario_tests::simulation::sales::{SaleKind, get_official_rate, set_moving_rates};
use talonario_tests::simulation::{CallOutcome, Replica, ScriptStep, Simulation};

pub const DAY_MS: i64 = 86_400_000;
pub const FRIDAY: Date = date(2027, 1, 8);
const SERVICES: [ArcaService; 3] = [ArcaService::Wsfe, ArcaService::Wsfex, ArcaService::Wsmtxca];

/// A till at noon on `FRIDAY`, with a dollar rate that changes every day.
pub struct DateFixture {
    pub simulation: Arc<Simulation>,
    pub replica: Replica,
}

impl DateFixture {
    pub fn new(skew_ms: i64) -> Self {
        let simulation = Simulation::new(1, "2027-01-08T15:00:00Z".parse().unwrap());
        set_moving_rates(&simulation.authority, FRIDAY);
        Self { replica: simulation.start_replica(skew_ms, Options::default()).unwrap(), simulation }
    }

    pub fn restart(&mut self, skew_ms: i64) {
        self.replica = self.simulation.start_replica(skew_ms, Options::default()).unwrap();
    }

    pub fn issue_invoice(&self, key: &str, invoice: ArcaInvoice) -> Document {
        self.replica.arca.issue(key, invoice, None).unwrap()
    }

    pub fn get_document(&self, key: &str) -> Document {
        self.replica.arca.journal().get(key).unwrap().unwrap()
    }

    fn enqueue_invoice(&self, key: &str, invoice: ArcaInvoice) {
        assert!(self.replica.arca.issue(key, invoice, Wait::up_to_ms(0)).unwrap().pending);
    }

    /// Runs the worker `day_count` days later, and asserts that every document is authorized under `expected`.
    #[track_caller]
    fn assert_dates_after(&self, day_count: i64, expected: &[Date]) {
        self.simulation.advance_clock_ms(day_count * DAY_MS);
        self.simulation.run_worker(&self.replica.client);
        let documents = list_all_documents(&self.replica.arca.journal());
        assert!(documents.iter().all(|document| document.state == State::Authorized), "{documents:#?}");
        assert_eq!(Vec::from_iter(documents.iter().filter_map(|document| document.date)), expected);
        let mut vouchers = self.simulation.authority.vouchers();
        vouchers.retain(|voucher| voucher.total != EXTERNAL_TOTAL);
        assert_vouchers_match(&documents, &vouchers);
    }

    fn fetch_rate(&self, service: ArcaService, key: &str) -> talonario::Decimal {
        let (document, queries) = (self.get_document(key), self.replica.arca.queries(Some(service)).unwrap());
        queries.voucher(1, document.voucher_type, document.number.unwrap()).unwrap().unwrap().exchange_rate
    }
}

const EXTERNAL_TOTAL: &str = "7.00";

#[test]
fn worker_after_night_or_weekend_authorizes_sales_under_their_own_day() {
    for service in SERVICES {
        for day_count in [1, 3] {
            let fixture = DateFixture::new(0);
            for (kind, amount) in SaleKind::ALL.into_iter().zip(100..) {
                fixture.enqueue_invoice(&format!("{kind:?}"), kind.build_invoice(service, amount, FRIDAY));
            }
            fixture.assert_dates_after(day_count, &[FRIDAY; 5]);
            assert_eq!(fixture.fetch_rate(service, "FetchedRate"), get_official_rate(FRIDAY));
        }
    }
}

#[test]
fn worker_after_window_moves_date_minimally_with_its_due_date_and_rate() {
    for service in SERVICES {
        let fixture = DateFixture::new(0);
        let kinds = [SaleKind::Undated, SaleKind::FetchedRate, SaleKind::GivenRate, SaleKind::ServiceDue];
        let invoices = Vec::from_iter(
            kinds.iter().zip(100..).map(|(kind, amount)| kind.build_invoice(service, amount, FRIDAY)),
        );
        for (kind, invoice) in kinds.iter().zip(&invoices) {
            fixture.enqueue_invoice(&format!("{kind:?}"), invoice.clone());
        }
        let goods_date = FRIDAY + 7.days();
        let service_date = if service == ArcaService::Wsfex { goods_date } else { FRIDAY + 2.days() };
        fixture.assert_dates_after(12, &[goods_date, goods_date, goods_date, service_date]);
        for key in ["FetchedRate", "GivenRate"] {
            assert_eq!(fixture.fetch_rate(service, key), get_official_rate(goods_date));
        }
        assert_eq!(
            fixture.issue_invoice("GivenRate", invoices[2].clone()),
            fixture.get_document("GivenRate")
        );
    }
}

#[test]
fn worker_with_service_export_after_window_sends_new_rate() {
    let fixture = DateFixture::new(0);
    let invoice = SaleKind::FetchedRate.build_invoice(ArcaService::Wsfex, 100, FRIDAY);
    let invoice = ArcaInvoice { concept: Some(ArcaConcept::Services), paid_in_currency: false, ..invoice };
    fixture.enqueue_invoice("export", invoice);
    fixture.assert_dates_after(8, &[FRIDAY + 3.days()]);
    assert_eq!(fixture.fetch_rate(ArcaService::Wsfex, "export"), get_official_rate(FRIDAY + 3.days()));
}

#[test]
fn worker_after_later_external_voucher_takes_its_date() {
    let (fixture, monday) = (DateFixture::new(0), FRIDAY + 3.days());
    for (kind, amount) in [(SaleKind::ServiceDue, 100), (SaleKind::FetchedRate, 101)] {
        fixture.enqueue_invoice(&format!("{kind:?}"), kind.build_invoice(ArcaService::Wsfe, amount, FRIDAY));
    }
    fixture.simulation.advance_clock_ms(3 * DAY_MS);
    fixture
        .simulation
        .authority
        .add_voucher(fixture.simulation.now(), TAX_ID, 1, 6, EXTERNAL_TOTAL, None)
        .unwrap();
    fixture.assert_dates_after(1, &[monday; 2]);
    assert_eq!(fixture.fetch_rate(ArcaService::Wsfe, "FetchedRate"), get_official_rate(monday));
}

#[test]
fn worker_with_overdue_fce_invoice_sends_it_dated_and_due_today() {
    let fixture = DateFixture::new(0);
    let fce =
        ArcaFce { cbu: Some("0".repeat(21) + "1"), transfer: Some(ArcaTransfer::Sca), ..ArcaFce::default() };
    let buyer = json!({"id_type": "cuit", "id": "30000000007", "vat_status": "registered"});
    let invoice = ArcaInvoice {
        fce: Some(fce),
        buyer: Some(from_json_value(buyer).unwrap()),
        payment_due: Some(FRIDAY),
        ..SaleKind::Undated.build_invoice(ArcaService::Wsfe, 9_000_000, FRIDAY)
    };
    fixture.enqueue_invoice("fce", invoice);
    fixture.assert_dates_after(1, &[FRIDAY + 1.day()]);
}

#[test]
fn issue_many_with_newest_date_first_sends_in_order_of_date() {
    for service in SERVICES {
        let (fixture, dates) = (DateFixture::new(0), [FRIDAY, FRIDAY - 1.day(), FRIDAY - 2.days()]);
        let build_sale = |(date, amount): (Date, i64)| ArcaSale {
            key: date.to_string(),
            invoice: SaleKind::Dated.build_invoice(service, amount, date),
        };
        fixture
            .replica
            .arca
            .issue_many(dates.into_iter().zip(100..).map(build_sale).collect(), None)
            .unwrap();
        fixture.assert_dates_after(0, &dates);
    }
}

#[test]
fn retry_after_expiry_in_doubt_sends_earliest_date_with_its_rate() {
    let fixture = DateFixture::new(0);
    fixture.enqueue_invoice("sale", SaleKind::FetchedRate.build_invoice(ArcaService::Wsfe, 100, FRIDAY));
    fixture
        .simulation
        .lock_state()
        .script
        .extend(vec![ScriptStep::Call(AUTHORIZE, CallOutcome::RequestLost); 2]);
    fixture.replica.client.run_due(None).unwrap();
    fixture.simulation.advance_clock_ms(8 * DAY_MS);
    fixture.replica.client.run_due(None).unwrap();
    assert_eq!(list_codes(&fixture.get_document("sale").findings), ["expired_in_doubt"]);
    fixture.replica.arca.resolve("sale", Resolution::Retry, "operator", "not in the portal").unwrap();
    fixture.assert_dates_after(0, &[FRIDAY + 3.days()]);
}

#[test]
fn worker_after_scripted_outage_of_days_keeps_day_and_rate_of_sale() {
    let (fixture, day_count) = (ArcaFixture::new(build_fast_timing()), 3);
    let today = fixture.issue_invoice("first", 100).date.unwrap();
    for (rate, date) in [("1200", today - 7.days()), ("1300", today)] {
        let command =
            json!({"command": "set_exchange_rate_from", "currency": "DOL", "rate": rate, "date": date});
        assert_eq!(fixture.sandbox.control(&command.to_string()), r#"{"ok":null}"#);
    }
    let invoice = SaleKind::FetchedRate.build_invoice(ArcaService::Wsfe, 101, today);
    fixture.arca.issue("queued", invoice.clone(), Wait::up_to_ms(0)).unwrap();
    fixture.sandbox.set_clock_offset_ms(day_count * DAY_MS);
    fixture.client.run_until_idle(None).unwrap();
    let document = fixture.get_document("queued");
    assert_eq!((document.state, document.date), (State::Authorized, Some(today)));
    let outdated = ArcaInvoice { exchange_rate: Some(1_200.into()), ..invoice };
    assert!(list_codes(&fixture.arca.issue("outdated", outdated, None).unwrap().findings).contains(&"10038"));
}

#[test]
fn issue_with_unreachable_rate_returns_unavailable() {
    let fixture = DateFixture::new(0);
    fixture.simulation.lock_state().outage = Some(CallOutcome::Unreachable);
    let invoice = SaleKind::FetchedRate.build_invoice(ArcaService::Wsfe, 100, FRIDAY);
    let error = fixture.replica.arca.issue("sale", invoice, None).unwrap_err();
    assert!(
        matches!(&error, Error::Unavailable { findings } if findings[0].code == "rate_unavailable"),
        "{error:?}"
    );
    assert_eq!(fixture.replica.arca.journal().get("sale").unwrap(), None);
}
