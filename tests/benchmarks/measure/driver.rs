//! The Rust driver of `tests/benchmarks/run`. `docs/speed.md` describes its protocol.

use std::sync::LazyLock;
use std::time::Instant;

use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::sign::Signer;
use serde::Deserialize;
use serde_json::json;
use talonario::{
    Arca, ArcaInvoice, ArcaIssuer, ArcaLine, ArcaSale, Certificate, Date, Document, Format, Keyring, Outcome,
    Search, State, Sunat, SunatLine, SunatSale, Talonario, Wait,
};
use talonario_tests::{fixtures, sunat_fixtures};

const THREADS: usize = 64;

static KEY: LazyLock<PKey<Private>> =
    LazyLock::new(|| PKey::private_key_from_pem(fixtures::IDENTITY.private_key_pem.as_bytes()).unwrap());

#[derive(Deserialize)]
struct Request {
    call: String,
    keys: Vec<String>,
    carts: Vec<Vec<ArcaLine>>,
    day: Date,
    per_call: usize,
}

pub fn run(url: &str) {
    let (client, arca) = open_client(url);
    let sunat = std::cell::LazyCell::new(|| client.sunat(sunat_fixtures::build_issuer(url, false)).unwrap());
    for line in std::io::stdin().lines() {
        let request: Request = serde_json::from_str(&line.unwrap()).unwrap();
        match request.call.strip_prefix("sunat_") {
            Some(call) => request.measure(build_sunat_sale, |sales| call_sunat(&sunat, call, sales)),
            None => request.measure(
                |key, lines| build_arca_sale(key, lines, request.day),
                |sales| call_arca(url, &client, &arca, &request, sales),
            ),
        }
    }
    client.close();
}

fn open_client(url: &str) -> (Talonario, Arca) {
    let client = Talonario::open("sqlite:journal.db", &Keyring::from_file("keyring").unwrap(), None).unwrap();
    let certificate = Certificate::from_files("sandbox.crt", Some("sandbox.key".into()), None).unwrap();
    let issuer =
        ArcaIssuer { tenant: Some("shop".into()), ..fixtures::build_issuer(url, certificate.into()) };
    let arca = client.arca(issuer).unwrap();
    (client, arca)
}

impl Request {
    fn measure<Sale>(
        &self,
        build_sale: impl Fn(String, &[ArcaLine]) -> Sale,
        call: impl Fn(Vec<Sale>) -> usize,
    ) {
        let mut carts = self.carts.iter().cycle();
        let build_batch =
            |keys: &[String]| keys.iter().map(|key| build_sale(key.clone(), carts.next().unwrap())).collect();
        let batches: Vec<Vec<Sale>> = self.keys.chunks(self.per_call).map(build_batch).collect();
        let (mut wall_ms, mut done, cpu_before_ms) = (Vec::new(), 0, read_cpu_ms());
        for sales in batches {
            let started = Instant::now();
            done += call(sales);
            wall_ms.push(started.elapsed().as_secs_f64() * 1e3);
        }
        println!("{}", json!({"wall_ms": wall_ms, "cpu_ms": read_cpu_ms() - cpu_before_ms, "done": done}));
    }
}

fn build_arca_sale(key: String, lines: &[ArcaLine], day: Date) -> ArcaSale {
    let (lines, date) = (lines.to_vec(), Some(day));
    ArcaSale { key, invoice: ArcaInvoice { point_of_sale: 1, lines, date, ..ArcaInvoice::default() } }
}

fn call_arca(
    url: &str,
    client: &Talonario,
    arca: &Arca,
    request: &Request,
    mut sales: Vec<ArcaSale>,
) -> usize {
    let (day, key) = (request.day, sales[0].key.clone());
    let issue = |sale: ArcaSale| count_deliverable(arca.issue(&sale.key, sale.invoice, None).unwrap());
    match request.call.as_str() {
        "open" => {
            open_client(url).0.close();
            1
        }
        "preview" => {
            sales.into_iter().map(|sale| usize::from(arca.preview(sale.invoice).unwrap().valid)).sum()
        }
        "issue" => issue(sales.remove(0)),
        "threads" => std::thread::scope(|scope| {
            let chunks = sales.chunks(sales.len().div_ceil(THREADS));
            let threads = chunks.map(|chunk| scope.spawn(|| chunk.iter().cloned().map(issue).sum::<usize>()));
            Vec::from_iter(threads).into_iter().map(|thread| thread.join().unwrap()).sum()
        }),
        "bulk" => iterate_documents(arca.issue_many(sales, None).unwrap()).map(count_deliverable).sum(),
        "record" => iterate_documents(arca.issue_many(sales, Wait::up_to_ms(0)).unwrap()).count(),
        "worker" => sales.len() - client.run_until_idle(None).unwrap().pending as usize,
        "credit" => count_deliverable(arca.credit(&format!("{key}-note"), &key, None, None).unwrap()),
        "render" => arca.render(&key, Format::Pdf, None).unwrap().starts_with(b"%PDF").into(),
        "search" => {
            let search = Search { first_day: Some(day), state: Some(State::Authorized), ..Search::default() };
            arca.journal().search(search, None, 100).unwrap().documents.len()
        }
        "export" => arca.export_csv(day, day, &format!("{key}.csv"), None).unwrap() as usize,
        other => panic!("unknown call {other}"),
    }
}

fn build_sunat_sale(key: String, lines: &[ArcaLine]) -> SunatSale {
    let mut invoice = sunat_fixtures::build_invoice(json!({}));
    let template = invoice.lines.remove(0);
    invoice.lines.extend(lines.iter().cloned().map(
        |ArcaLine { description, quantity, unit_price, .. }| SunatLine {
            description,
            quantity,
            unit_price,
            ..template.clone()
        },
    ));
    SunatSale { key, invoice }
}

fn call_sunat(sunat: &Sunat, call: &str, mut sales: Vec<SunatSale>) -> usize {
    if call == "bulk" {
        return iterate_documents(sunat.issue_many(sales).unwrap()).map(count_deliverable).sum();
    }
    let SunatSale { key, invoice } = sales.remove(0);
    let bytes = match call {
        "issue" => return count_deliverable(sunat.issue(&key, invoice).unwrap()),
        "zip" => sunat.unrecorded_zip(invoice, 1).unwrap(),
        "signature" => {
            Signer::new(MessageDigest::sha256(), &KEY).unwrap().sign_oneshot_to_vec(&[0; 900]).unwrap()
        }
        other => panic!("unknown call sunat_{other}"),
    };
    (!bytes.is_empty()).into()
}

fn iterate_documents(outcomes: Vec<Outcome>) -> impl Iterator<Item = Document> {
    outcomes.into_iter().filter_map(|outcome| outcome.document)
}

fn count_deliverable(document: Document) -> usize {
    document.deliverable.into()
}

/// User and system time of all threads, which Linux reports in hundredths of a second.
fn read_cpu_ms() -> f64 {
    let stat = std::fs::read_to_string("/proc/self/stat").expect("CPU time is measured on Linux");
    stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap() * 10.0).sum()
}
