//! Measures bulk throughput, and the latency that a bulk run adds for other tenants, on a database server.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use talonario::{Arca, ArcaInvoice, ArcaIssuer, Batch, Timing, Wait};
use talonario_tests::databases::TempDatabase;
use talonario_tests::fixtures::*;

const ROUND_TRIP_MS: i64 = 100;
const BULK_SIZE: i64 = 50_000;
const TENANT_COUNT: usize = 1_000;
const CALLER_COUNT: usize = 8;
const BASELINE_DURATION: Duration = Duration::from_secs(8);

pub fn run(url: &str) {
    let database = TempDatabase::create_migrated(url);
    let fixture = ArcaFixture::with_database(&database.url, Timing::default());
    // Fetches the last number before the timing starts.
    fixture.issue_invoice("first", 100);
    fixture.sandbox.set_latency_ms(ROUND_TRIP_MS);

    let max_rate = (Batch::CHUNK_SIZE as i64 * 1_000 / ROUND_TRIP_MS) as f64;
    let rate = measure_bulk_rate(&fixture.arca, 0);
    println!("{}: bulk, {rate:.0}/s, {:.0} % of the limit", database.engine, 100.0 * rate / max_rate);

    let replicas = [(); 3].map(|()| fixture.open_replica(Timing::default()).0);
    let open_tenant = |index: usize| {
        replicas[index % 3]
            .arca(ArcaIssuer { tenant: Some(format!("tenant-{index}")), ..fixture.build_issuer() })
            .unwrap()
    };
    let tenants = Tenants { issuers: (0..TENANT_COUNT).map(open_tenant).collect(), issued_count: 0.into() };
    fixture.sandbox.set_latency_ms(0);
    tenants.measure_latencies_while(|| tenants.issued_count.load(Ordering::Relaxed) < TENANT_COUNT);
    fixture.sandbox.set_latency_ms(ROUND_TRIP_MS);
    let start = Instant::now();
    let baseline = tenants.measure_latencies_while(|| start.elapsed() < BASELINE_DURATION);
    let (loaded, rate) = scope(|scope| {
        let run =
            scope.spawn(|| measure_bulk_rate(&replicas[0].arca(fixture.build_issuer()).unwrap(), BULK_SIZE));
        (tenants.measure_latencies_while(|| !run.is_finished()), run.join().unwrap())
    });
    let [baseline_ms, loaded_ms] =
        [&baseline, &loaded].map(|latencies| latencies[latencies.len() / 2].as_secs_f64() * 1e3);
    println!(
        "{}: other tenants' median latency, {baseline_ms:.0} ms idle and {loaded_ms:.0} ms during a bulk run at {rate:.0}/s: {:.2} times",
        database.engine,
        loaded_ms / baseline_ms
    );
}

/// Issues `BULK_SIZE` sales in one series, and returns the sales per second.
fn measure_bulk_rate(arca: &Arca, first: i64) -> f64 {
    let (sales, start) = (build_sales(first..first + BULK_SIZE), Instant::now());
    let outcomes = arca.issue_many(sales, Wait::up_to_ms(60_000)).unwrap();
    let rate = BULK_SIZE as f64 / start.elapsed().as_secs_f64();
    assert!(outcomes.into_iter().all(|outcome| outcome.document.unwrap().deliverable));
    rate
}

struct Tenants {
    issuers: Vec<Arca>,
    issued_count: AtomicUsize,
}

impl Tenants {
    /// Issues for the tenants round-robin, each on its own point of sale, and returns the sorted latencies.
    fn measure_latencies_while(&self, condition: impl Fn() -> bool + Sync) -> Vec<Duration> {
        let run_caller =
            || std::iter::from_fn(|| condition().then(|| self.issue_invoice())).collect::<Vec<_>>();
        let mut latencies: Vec<_> = scope(|scope| {
            [(); CALLER_COUNT]
                .map(|()| scope.spawn(run_caller))
                .into_iter()
                .flat_map(|thread| thread.join().unwrap())
                .collect()
        });
        latencies.sort();
        latencies
    }

    fn issue_invoice(&self) -> Duration {
        // Jitter keeps the callers from synchronizing.
        sleep(Duration::from_millis(fastrand::u64(..20)));
        let (sale, start) = (self.issued_count.fetch_add(1, Ordering::Relaxed), Instant::now());
        let invoice = ArcaInvoice { point_of_sale: 2 + (sale % TENANT_COUNT) as i32, ..build_invoice(100) };
        assert!(
            self.issuers[sale % TENANT_COUNT]
                .issue(&format!("sale-{sale}"), invoice, None)
                .unwrap()
                .deliverable
        );
        start.elapsed()
    }
}
