//! Runs the scenarios that all languages share. Their format is in `scenarios/README.md`.
#![cfg(test)]

use std::fs;

use serde_json::{Value, json};
use talonario::{Arca, ArcaIssuer, Format, PrintStyle, Result, Sunat, Timing, Wait, from_json_value};
use talonario_tests::fixtures::ArcaFixture;
use talonario_tests::sunat_fixtures;

fn call_arca(fixture: &ArcaFixture, issuer: &Arca, step: &Value) -> Result<Value> {
    let ArcaFixture { sandbox, client, .. } = fixture;
    let get_string = |name: &str| step[name].as_str().unwrap();
    let parse_invoice = || from_json_value(step["invoice"].clone());
    Ok(match get_string("call") {
        "preview" => json!(issuer.preview(parse_invoice()?)?),
        "issue" => json!(issuer.issue(get_string("key"), parse_invoice()?, None)?),
        "revise" => json!(issuer.revise(get_string("key"), parse_invoice()?, None)?),
        "issue_many" => json!(issuer.issue_many(from_json_value(step["sales"].clone())?, None)?),
        "credit" => {
            let credit = from_json_value(step["credit"].clone())?;
            json!(issuer.credit(get_string("key"), get_string("original_key"), credit, None)?)
        }
        "withdraw" => json!(issuer.withdraw(get_string("key"), get_string("who"), get_string("why"))?),
        "taxpayer" => json!(issuer.taxpayer(get_string("tax_id"))?),
        "last_number" => {
            let [point, kind] =
                ["point_of_sale", "voucher_type"].map(|name| step[name].as_i64().unwrap() as i32);
            json!(issuer.queries(None)?.last_number(point, kind)?)
        }
        "render" => render_and_search(step, |key, format, style| issuer.render(key, format, style))?,
        "invoice" => json!(issuer.invoice(get_string("key"), None)?),
        "get" => json!(issuer.journal().get(get_string("key"))?),
        "run_until_idle" => {
            json!(client.run_until_idle(step["wait"]["timeout_ms"].as_i64().and_then(Wait::up_to_ms))?)
        }
        "control" => serde_json::from_str(&sandbox.control(&step["command"].to_string())).unwrap(),
        call => panic!("unknown call {call:?}"),
    })
}

fn call_sunat(fixture: &ArcaFixture, issuer: &Sunat, step: &Value) -> Result<Value> {
    let get_string = |name: &str| step[name].as_str().unwrap();
    let parse_invoice = || from_json_value(step["invoice"].clone());
    Ok(match get_string("call") {
        "preview" => json!(issuer.preview(parse_invoice()?)?),
        "issue" => json!(issuer.issue(get_string("key"), parse_invoice()?)?),
        "revise" => json!(issuer.revise(get_string("key"), parse_invoice()?)?),
        "issue_many" => json!(issuer.issue_many(from_json_value(step["sales"].clone())?)?),
        "credit" => {
            json!(issuer.credit(
                get_string("key"),
                get_string("original_key"),
                from_json_value(step["credit"].clone())?
            )?)
        }
        "void_document" => {
            json!(issuer.void_document(get_string("key"), get_string("who"), get_string("reason"))?)
        }
        "flush" => json!(issuer.flush(None)?),
        "open_series" => {
            let next_number = step["next_number"].as_i64().unwrap();
            json!(issuer.open_series(
                get_string("series"),
                get_string("kind").parse().unwrap(),
                next_number
            )?)
        }
        "render" => render_and_search(step, |key, format, style| issuer.render(key, format, style))?,
        "xml" => json!(issuer.xml(get_string("key"), None)?),
        "get" => json!(issuer.journal().get(get_string("key"))?),
        _ => call_arca(fixture, &fixture.arca, step)?,
    })
}

fn render_and_search(
    step: &Value,
    call: impl Fn(&str, Format, Option<PrintStyle>) -> Result<Vec<u8>>,
) -> Result<Value> {
    let get_string = |name: &str| step[name].as_str().unwrap();
    let bytes = call(
        get_string("key"),
        get_string("format").parse().unwrap(),
        from_json_value(step["style"].clone())?,
    )?;
    Ok(json!(String::from_utf8_lossy(&bytes).contains(get_string("seek"))))
}

fn is_match(expected: &Value, actual: &Value) -> bool {
    match (expected, actual) {
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().all(|(name, field)| is_match(field, &actual[name]))
        }
        (Value::Array(expected), Value::Array(actual)) => {
            expected.len() == actual.len()
                && expected.iter().zip(actual).all(|(field, actual)| is_match(field, actual))
        }
        _ => expected == actual || expected == "*" && !actual.is_null(),
    }
}

#[test]
fn run_each_scenario_matches_expected_results() {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/scenarios")).unwrap();
    let files =
        files.map(|file| file.unwrap().path()).filter(|path| path.extension() == Some("json".as_ref()));
    let (mut step_count, mut failures) = (0, Vec::new());
    for path in files {
        let scenario: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        let fixture = ArcaFixture::new(Timing {
            backoff_base_ms: 20,
            backoff_max_ms: 100,
            breaker_cooldown_ms: 100,
            ..Timing::default()
        });
        let run_step: &dyn Fn(&Value) -> Result<Value> = if scenario["authority"] == "sunat" {
            let (fixture, issuer) = (
                &fixture,
                fixture.client.sunat(sunat_fixtures::build_issuer(&fixture.sandbox.url(), false)).unwrap(),
            );
            &move |step| call_sunat(fixture, &issuer, step)
        } else {
            let vat_status = from_json_value(scenario["vat_status"].clone()).unwrap();
            let contingency_point_of_sale =
                from_json_value(scenario["contingency_point_of_sale"].clone()).unwrap();
            let issuer = ArcaIssuer { vat_status, contingency_point_of_sale, ..fixture.build_issuer() };
            let (fixture, issuer) = (&fixture, fixture.client.arca(issuer).unwrap());
            &move |step| call_arca(fixture, &issuer, step)
        };
        for (index, step) in scenario["steps"].as_array().unwrap().iter().enumerate() {
            let (outcome, actual) =
                run_step(step).map_or_else(|item| ("error", json!(item)), |error| ("expect", error));
            if !step.get(outcome).is_some_and(|expected| is_match(expected, &actual)) {
                failures.push(format!("{}, step {index}: {actual}", path.display()));
            }
            step_count += 1;
        }
        fixture.client.close();
    }
    assert!(step_count > 0 && failures.is_empty(), "{}", failures.join("\n"));
}
