//! The tenant of an issuer that is given none.

use talonario::{Arca, ArcaIssuer, Result, SunatIssuer, Wait};
use talonario_tests::fixtures::{ArcaFixture, TAX_ID, build_fast_timing, build_invoice, list_codes};
use talonario_tests::sunat_fixtures;

/// A journal with one document under each of `tenants` and no stored default, like one migrated from format 1.
fn create_migrated_journal(tenants: &[&str]) -> ArcaFixture {
    let fixture = ArcaFixture::new(build_fast_timing());
    for tenant in tenants {
        open_issuer(&fixture, Some(tenant)).unwrap().issue("a", build_invoice(1), Wait::up_to_ms(0)).unwrap();
    }
    fixture.execute_sql("DELETE FROM talonario_issuers");
    fixture
}

fn open_issuer(fixture: &ArcaFixture, tenant: Option<&str>) -> Result<Arca> {
    fixture.client.arca(ArcaIssuer { tenant: tenant.map(str::to_owned), ..fixture.build_issuer() })
}

fn get_default_tenant(fixture: &ArcaFixture) -> String {
    open_issuer(fixture, None).unwrap().health().unwrap().tenant
}

#[test]
fn default_with_one_tenant_uses_it_also_after_another_is_added() {
    let fixture = create_migrated_journal(&["shop"]);
    let branch = open_issuer(&fixture, Some("branch")).unwrap();
    assert!(open_issuer(&fixture, None).unwrap().issue("a", build_invoice(1), None).unwrap().replayed);
    assert!(!branch.issue("a", build_invoice(1), None).unwrap().replayed);
    assert_eq!(get_default_tenant(&fixture), "shop");
}

#[test]
fn default_with_several_tenants_keeps_tax_id_or_fails() {
    assert_eq!(get_default_tenant(&create_migrated_journal(&["shop", TAX_ID])), TAX_ID);
    let error = open_issuer(&create_migrated_journal(&["shop", "branch"]), None).err().unwrap();
    assert_eq!(list_codes(error.findings()), ["tenant_ambiguous"]);
    assert!(error.to_string().contains(r#"["branch", "shop"]"#), "{error}");
}

#[test]
fn default_before_first_sale_uses_first_tenant_of_same_taxpayer() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let issuer = sunat_fixtures::build_issuer(&fixture.sandbox.url(), false);
    fixture.client.sunat(SunatIssuer { tenant: Some("shop".to_owned()), ..issuer.clone() }).unwrap();
    assert_eq!(fixture.client.sunat(issuer).unwrap().health().unwrap().tenant, "shop");
    assert_eq!(get_default_tenant(&fixture), TAX_ID);
}
