//! Child processes that issue invoices on one database.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use talonario::{Talonario, Timing, Wait};
use talonario_sandbox::{Sandbox, TestIdentity};

use crate::fixtures::*;

/// Configuration shared by the child processes of a test.
pub struct IssuerProcesses<'a> {
    /// The path of a program that passes its argument to `run_issuer_process`.
    pub program: &'a str,
    pub database: &'a str,
    pub sandbox: &'a Sandbox,
    pub timing: Timing,
}

impl IssuerProcesses<'_> {
    /// Starts a process that issues `sales` in batches of `batch_size`, and prints `KEY CAE` for each.
    pub fn start(&self, sales: Range<i64>, batch_size: usize) -> Child {
        let config = serde_json::json!({
            "database": self.database, "base_url": self.sandbox.url(), "timing": self.timing,
            "certificate": IDENTITY.certificate_pem, "private_key": IDENTITY.private_key_pem,
            "first": sales.start, "end": sales.end, "batch_size": batch_size,
        });
        Command::new(self.program).arg(config.to_string()).stdout(Stdio::piped()).spawn().unwrap()
    }

    /// Issues `count` sales from four processes, each killed at random and restarted, while the sandbox fails
    /// 25 % of its calls. Checks the result, and returns the number of kills.
    pub fn issue_with_random_kills(&self, count: i64) -> usize {
        let client =
            Talonario::open(self.database, &build_keyring(), build_options(self.timing.clone())).unwrap();
        let issuer = build_issuer(&self.sandbox.url(), CERTIFICATE.clone());
        // A kill during login would block the other processes for minutes. The ticket tests cover that case.
        client.wsaa(issuer.login()).unwrap().ticket("wsfe", None).unwrap();
        self.sandbox.set_failure_rate(0.25, 1).unwrap();

        let printed = Mutex::new(HashMap::new());
        let kill_count = std::thread::scope(|scope| {
            let ranges = (0..4).map(|index| count * index / 4..count * (index + 1) / 4);
            let supervisors: Vec<_> =
                ranges.map(|range| scope.spawn(|| self.run_with_random_kills(range, &printed))).collect();
            supervisors.into_iter().map(|supervisor| supervisor.join().unwrap()).sum()
        });

        let (documents, printed) =
            (list_all_documents(&client.journal(TAX_ID).unwrap()), printed.into_inner().unwrap());
        let vouchers = self.sandbox.vouchers();
        assert_eq!((documents.len(), vouchers.len()), (count as usize, count as usize));
        assert_vouchers_match(&documents, &vouchers);
        for document in documents {
            assert!(document.deliverable, "{document:?}");
            assert_eq!(
                document.authorization_code.as_ref(),
                printed.get(&document.key),
                "the stored CAE differs from the printed one"
            );
        }
        kill_count
    }

    fn run_with_random_kills(
        &self,
        mut range: Range<i64>,
        printed: &Mutex<HashMap<String, String>>,
    ) -> usize {
        let mut random = fastrand::Rng::with_seed(range.start as u64);
        let (mut kill_count, mut last_progress) = (0, Instant::now());
        while !range.is_empty() {
            assert!(last_progress.elapsed() < Duration::from_secs(180), "no progress for 180 s in {range:?}");
            let mut process = self.start(range.clone(), *random.choice(&[1, 10, 30, 100]).unwrap());
            let output_lines = BufReader::new(process.stdout.take().unwrap()).lines().map_while(Result::ok);
            let output_lines = std::thread::spawn(|| output_lines.collect::<Vec<_>>());
            // Short lifetimes exercise startup, and long ones make progress.
            let max_lifetime_ms = *random.choice(&[100, 1_000, 5_000]).unwrap();
            std::thread::sleep(Duration::from_millis(random.u64(10..max_lifetime_ms)));
            kill_count += usize::from(process.try_wait().unwrap().is_none());
            process.kill().unwrap();
            process.wait().unwrap();
            for line in output_lines.join().unwrap() {
                let (key, code) = line.split_once(' ').unwrap();
                assert_eq!(printed.lock().unwrap().insert(key.to_owned(), code.to_owned()), None);
                (range.start, last_progress) = (range.start + 1, Instant::now());
            }
        }
        kill_count
    }
}

/// The entry point of a child process. `config` is the JSON that `IssuerProcesses::start` builds.
pub fn run_issuer_process(config: &str) {
    let config: serde_json::Value = serde_json::from_str(config).unwrap();
    let get_string = |name: &str| config[name].as_str().unwrap().to_owned();
    let get_integer = |name: &str| config[name].as_i64().unwrap();

    let timing = serde_json::from_value(config["timing"].clone()).unwrap();
    let client = Talonario::open(&get_string("database"), &build_keyring(), build_options(timing)).unwrap();
    let identity = TestIdentity {
        certificate_pem: get_string("certificate"),
        private_key_pem: get_string("private_key"),
    };
    let arca = client.arca(build_issuer(&get_string("base_url"), load_certificate(&identity))).unwrap();

    for batch in
        build_sales(get_integer("first")..get_integer("end")).chunks(get_integer("batch_size") as usize)
    {
        for outcome in arca.issue_many(batch.to_vec(), Wait::up_to_ms(120_000)).unwrap() {
            let document = outcome.document.unwrap();
            assert!(document.deliverable, "{document:?}");
            println!("{} {}", document.key, document.authorization_code.unwrap());
        }
    }
    client.close();
}
