//! Audits of the journal against ARCA's vouchers.

use talonario_sandbox::FaultKind;
use talonario_tests::journal_sql;

use crate::*;

fn format_differences(audit: &ArcaAudit) -> Vec<String> {
    let format_difference =
        |ArcaDifference { number, key, finding: Finding { code, field, severity, .. } }: &ArcaDifference| {
            format!("{number} {} {severity} {code} {field}", key.as_deref().unwrap_or("-")).trim().to_owned()
        };
    audit.differences.iter().map(format_difference).collect()
}

#[test]
fn audit_with_discrepancies_names_each() {
    let fixture = ArcaFixture::new(Timing::default());
    let run_audit = || fixture.arca.queries(None).unwrap().audit(1, 6, None, None).unwrap();
    assert_eq!(run_audit().compared, 0);
    fixture.arca.issue_many(build_sales(1..=3), None).unwrap();
    assert_eq!((run_audit().compared, run_audit().differences), (3, vec![]));

    fixture.sandbox.add_voucher(TAX_ID, 1, 6, "77.00", None).unwrap();
    fixture.sandbox.set_last_number(TAX_ID, 1, 6, 5).unwrap();
    journal_sql::tamper_authorization(&fixture.get_database_url(), 2);
    fixture.inject_fault(QUERY_VOUCHER, FaultKind::Lag { behind: 1 }, 1);
    let result = run_audit();
    assert_eq!((result.last_at_arca, result.last_in_journal), (5, 3));
    assert_eq!(
        format_differences(&result),
        [
            "1 sale-1 error not_at_arca",
            "2 sale-2 error differs date",
            "2 sale-2 error differs authorization_code",
            "4 - error not_in_journal",
            "5 - error nowhere",
        ]
    );
    assert!(result.differences[3].finding.spanish.contains("77"));
}

#[test]
fn audit_with_different_content_reports_it_and_hides_other_tenants_keys() {
    let (fixture, other) = (ArcaFixture::new(build_fast_timing()), ArcaFixture::new(build_fast_timing()));
    let mut exempt = build_invoice(200);
    exempt.lines[0].vat = Some("exempt".to_owned());
    let _ = (
        fixture.issue_invoice("a", 100),
        fixture.issue_invoice("b", 200),
        other.issue_invoice("a", 101),
        other.arca.issue("b", exempt, None),
    );
    let auditor = fixture
        .client
        .arca(ArcaIssuer { tenant: Some("auditor".to_owned()), ..other.build_issuer() })
        .unwrap();
    let mut result = format_differences(&auditor.queries(None).unwrap().audit(1, 6, None, None).unwrap());
    result.retain(|name| !name.ends_with("authorization_code"));
    assert_eq!(result, ["1 - error differs total", "2 - error differs content"]);
}

#[test]
fn audit_with_unreported_caea_voucher_returns_warning() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.sandbox.add_point_of_sale(TAX_ID, 1, "wsfe", false).unwrap();
    fixture.sandbox.add_point_of_sale(TAX_ID, CONTINGENCY_POINT_OF_SALE, "wsfe", true).unwrap();
    let arca = fixture.client.arca(with_contingency(ArcaService::Wsfe, fixture.build_issuer())).unwrap();
    let run_audit = || {
        format_differences(
            &arca.queries(None).unwrap().audit(CONTINGENCY_POINT_OF_SALE, 6, None, None).unwrap(),
        )
    };
    fixture.client.run_until_idle(None).unwrap();
    fixture.inject_fault(LAST_NUMBER, FaultKind::DropRequest, 1_000);
    assert!(arca.issue("a", build_invoice(1), None).unwrap().deliverable);
    fixture.sandbox.clear_faults();
    fixture.inject_fault("FECAEARegInformativo", FaultKind::DropRequest, 1_000);
    assert_eq!(run_audit(), ["1 a warning not_at_arca"]);
    fixture.sandbox.clear_faults();
    fixture.client.run_until_idle(None).unwrap();
    assert_eq!(run_audit(), [""; 0]);
}

#[test]
fn audit_with_large_or_invalid_range_clamps_or_returns_error() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.sandbox.set_last_number(TAX_ID, 1, 6, 50_000).unwrap();
    let run_audit = |first, last| {
        let audit = fixture.arca.queries(None).unwrap().audit(1, 6, first, last);
        audit
            .map(|audit| (audit.first_number, audit.compared))
            .map_err(|error| error.findings()[0].code.clone())
    };
    assert_eq!((run_audit(None, None), fixture.sandbox.calls(QUERY_VOUCHER)), (Ok((49_901, 100)), 100));
    assert_eq!([run_audit(Some(7), Some(9)), run_audit(None, Some(2))], [Ok((7, 3)), Ok((1, 2))]);
    assert_eq!(
        [run_audit(Some(49_999), Some(60_000)), run_audit(Some(60_000), None)],
        [Ok((49_999, 2)), Ok((60_000, 0))]
    );
    for (first, last) in [(Some(1), None), (Some(9), Some(7)), (Some(i64::MIN), Some(i64::MAX))] {
        assert_eq!(run_audit(first, last), Err("range".to_owned()));
    }
}
