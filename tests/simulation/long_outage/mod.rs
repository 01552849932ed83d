//! One till sells through an ARCA outage of one to four days, while rates move and its clock jumps.

mod transport;

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, OnceLock};

use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp, ToSpan};
use talonario::{Document, Error, HealthLevel, Options, State, Wait};

use self::transport::{Failure, OperationClass, Outage, OutageTransport, REJECTED_AMOUNT};
use super::sales::{SaleKind, set_moving_rates, to_argentine_date};
use super::{EventCounts, Replica, Simulation, WorkloadConfig, checks};
use crate::fixtures::{CONTINGENCY_POINT_OF_SALE, TAX_ID, assert_vouchers_match, list_all_documents};

const HOUR_MS: i64 = 3_600_000;
const DAY_MS: i64 = 24 * HOUR_MS;
const STEP_COUNT: i64 = 14;

/// A sale that `issue` recorded, or may have.
struct Sale {
    key: String,
    date: Date,
    is_valid: bool,
}

struct Till {
    simulation: Arc<Simulation>,
    workload: WorkloadConfig,
    outage: Arc<Mutex<Option<Outage>>>,
    replica: Option<Arc<Replica>>,
    skew_ms: i64,
    has_clock_jumped: bool,
    sales: Vec<Sale>,
}

pub fn run(seed: u64) -> EventCounts {
    // The starts cover every hour and weekday, and the end of a month.
    let start = "2027-01-25T03:00:00Z".parse::<Timestamp>().unwrap()
        + SignedDuration::from_mins((seed * 997 % (7 * 24 * 60)) as i64);
    let simulation = Simulation::new(seed, start);
    let workload =
        simulation.choose(&[[WorkloadConfig::WSFE; 2].as_slice(), &WorkloadConfig::OTHER_SERVICES].concat());
    simulation.lock_state().workload = workload;
    for (number, is_caea) in [(1, false), (CONTINGENCY_POINT_OF_SALE, true)] {
        if workload.has_caea || !is_caea {
            simulation
                .authority
                .add_point_of_sale(TAX_ID, number, workload.service.as_str(), is_caea)
                .unwrap();
        }
    }
    set_moving_rates(&simulation.authority, to_argentine_date(start));
    let mut till = Till {
        simulation: simulation.clone(),
        workload,
        outage: Arc::default(),
        replica: None,
        skew_ms: 0,
        has_clock_jumped: false,
        sales: Vec::new(),
    };
    till.issue_sale(SaleKind::FetchedRate, None, true);
    till.run_worker();
    till.run_outage();
    till.run_recovery();
    std::mem::take(&mut simulation.lock_state().event_counts)
}

impl Till {
    fn run_outage(&mut self) {
        let simulation = self.simulation.clone();
        let day_count = simulation.choose(&[1, 2, 3, 4]);
        simulation.count_event(&format!("outage of {day_count} days"));
        // A voucher under a CAEA is final at the till: nothing can correct its date, and ARCA must accept it.
        let has_clock_jumps = !self.workload.has_caea && simulation.choose(&[true, false]);
        let has_rejections = !self.workload.has_caea && simulation.choose(&[true, false, false]);
        let is_resident = simulation.choose(&[true, false]);
        let end_ms = simulation.now().as_millisecond() + day_count * DAY_MS;
        for remaining_count in (1..=STEP_COUNT).rev() {
            if remaining_count == STEP_COUNT || simulation.draw_event("outage change", |_| 0.1) {
                *self.outage.lock().unwrap() = Some(self.draw_outage());
            }
            if has_clock_jumps && simulation.draw_event("clock jump", |_| 0.2) {
                self.set_skew_ms(simulation.choose(&[0, 0, 1, -1, 4, -4, 30, -30]) * DAY_MS);
            }
            for _ in 0..simulation.choose(&[1, 1, 2]) {
                let (kind, wait) =
                    (simulation.choose(&SaleKind::ALL), simulation.choose(&[None, Wait::up_to_ms(0)]));
                match simulation.choose(&[0, 1, 2, 3, 4, 5]) {
                    0 | 1 => self.run_worker(),
                    2 if has_rejections => self.issue_sale(SaleKind::Undated, Wait::up_to_ms(0), false),
                    _ => self.issue_sale(kind, wait, true),
                }
                if !is_resident {
                    self.stop_process();
                }
            }
            self.check_health();
            simulation.advance_clock_ms((end_ms - simulation.now().as_millisecond()) / remaining_count);
        }
    }

    fn draw_outage(&self) -> Outage {
        use OperationClass::{Login, Query, Submission};
        let operations: [&[_]; 5] =
            [&[Login, Query, Submission], &[Query, Submission], &[Submission], &[Query], &[Login]];
        let failures =
            [Failure::Unreachable, Failure::ErrorPage, Failure::InternalError, Failure::Hang, Failure::Slow];
        Outage {
            operations: self.simulation.choose(&operations).to_vec(),
            failure: self.simulation.choose(&failures),
            exit_rate: self.simulation.choose(&[0.0, 0.5, 1.0]),
        }
    }

    fn set_skew_ms(&mut self, skew_ms: i64) {
        (self.skew_ms, self.has_clock_jumped) = (skew_ms, true);
        self.replica.iter().for_each(|replica| replica.process.set_skew_ms(skew_ms));
    }

    /// The running process, or a new one if it has exited.
    fn get_replica(&mut self) -> Arc<Replica> {
        if let Some(replica) = self.replica.as_ref().filter(|replica| !replica.process.has_crashed()) {
            return replica.clone();
        }
        let (simulation, outage) = (self.simulation.clone(), self.outage.clone());
        let transport = Arc::new(OutageTransport { simulation, outage, replica: OnceLock::new() });
        let replica = self.simulation.start_replica_with_transport(
            self.skew_ms,
            Options::default(),
            Some(transport.clone()),
        );
        let replica = self.replica.insert(Arc::new(replica.unwrap()));
        transport.replica.set(Arc::downgrade(replica)).unwrap();
        replica.clone()
    }

    fn stop_process(&mut self) {
        if let Some(replica) = self.replica.take() {
            replica.client.close();
            replica.process.crashed.store(true, Ordering::Relaxed);
        }
    }

    fn run_worker(&mut self) {
        let replica = self.get_replica();
        let result = replica.client.run_due(None);
        assert!(result.is_ok() || replica.process.has_crashed(), "{result:?}");
    }

    fn issue_sale(&mut self, kind: SaleKind, wait: Option<Wait>, is_valid: bool) {
        let (replica, mut date) = (self.get_replica(), to_argentine_date(self.simulation.now()));
        if kind == SaleKind::Dated && self.simulation.choose(&[true, false]) {
            // A sale of yesterday is valid while nothing later has been sent.
            let last_date = self.list_documents().iter().filter_map(|document| document.date).max();
            date = (date - 1.day()).max(last_date.unwrap_or(date)).min(date);
        }
        // A given rate is valid for one day only, which a wrong clock does not know.
        let kind =
            if kind == SaleKind::GivenRate && self.has_clock_jumped { SaleKind::FetchedRate } else { kind };
        let amount = self.sales.len() as i64 + if is_valid { 100 } else { REJECTED_AMOUNT };
        let key = format!("{kind:?}-{amount}");
        match replica.arca.issue(&key, kind.build_invoice(self.workload.service, amount, date), wait) {
            Ok(_) => {}
            Err(_) if replica.process.has_crashed() => {}
            Err(Error::Unavailable { .. }) if kind == SaleKind::FetchedRate => {
                self.simulation.count_event("rate unavailable");
            }
            Err(Error::Invalid { .. }) if self.has_clock_jumped => {
                self.simulation.count_event("refused at the till")
            }
            Err(error) => panic!("{key} was refused: {error}"),
        }
        // A call that crosses midnight may be recorded on either day.
        let date =
            if kind == SaleKind::FetchedRate { self.get_recording_date(&key).unwrap_or(date) } else { date };
        self.sales.push(Sale { key, date, is_valid });
    }

    fn get_recording_date(&mut self, key: &str) -> Option<Date> {
        Some(to_argentine_date(self.get_replica().arca.journal().get(key).unwrap()?.created_at))
    }

    fn list_documents(&mut self) -> Vec<Document> {
        list_all_documents(&self.get_replica().arca.journal())
    }

    /// Health is `ok` only when every sale has its voucher or is on its way.
    fn check_health(&mut self) {
        let health = self.get_replica().arca.health().unwrap();
        let lost =
            self.list_documents().into_iter().find(|document| !document.deliverable && !document.pending);
        assert!(health.level != HealthLevel::Ok || lost.is_none(), "health is ok despite {lost:#?}");
        let sales = if lost.is_some() { "a lost sale" } else { "no lost sale" };
        self.simulation.count_event(&format!("health {} with {sales}", health.level));
    }

    /// Ends the outage. Within three hours every valid sale has its voucher, whatever the clock says.
    fn run_recovery(&mut self) {
        let simulation = self.simulation.clone();
        *self.outage.lock().unwrap() = None;
        if self.skew_ms != 0 && simulation.choose(&[true, false]) {
            self.set_skew_ms(0);
        }
        let replica = self.get_replica();
        let _reporter = checks::FailureReporter(&simulation, &replica);
        simulation.run_worker(&replica.client);
        self.check_health();

        let documents = self.list_documents();
        assert_eq!(simulation.lock_state().violations, [""; 0]);
        assert_vouchers_match(&documents, &simulation.authority.vouchers());
        for Sale { key, date, is_valid } in &self.sales {
            let Some(document) = documents.iter().find(|document| document.key == *key) else { continue };
            assert!(document.state == State::Authorized || !is_valid && !document.pending, "{document:#?}");
            // A voucher under a CAEA has the date on which it was issued, which may be past midnight.
            if *is_valid && !self.has_clock_jumped && document.series == "1" {
                assert_eq!(document.date, Some(*date), "{key} lost the day of its sale");
            }
            simulation.count_event(&format!("ended {}", document.state));
        }
    }
}
