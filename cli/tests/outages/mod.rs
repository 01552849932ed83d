//! Rejections, outages and slow responses, with one process per command.

use talonario_sandbox::{Fault, FaultKind};

use super::{AUTHORIZE_OPERATION, CliFixture, build_sale};

#[test]
fn work_after_rejection_lists_it_and_fails_until_acknowledged() {
    let fixture = CliFixture::new();
    let rejection = FaultKind::Refuse { index: 0, code: 10015 };
    fixture.sandbox.script(Fault { times: 2, ..Fault::once(AUTHORIZE_OPERATION, rejection) }).unwrap();
    fixture.issue(format!("{}\n{}", build_sale("first"), build_sale("second")), "--wait 0");
    let work = fixture.run("work --until-idle");
    assert!(work.stdout.contains("first  rejected") && work.stdout.contains("[10015]"), "{}", work.stdout);
    assert_eq!((work.exit_code, fixture.run("status").exit_code), (1, 2));

    assert_eq!(fixture.run("acknowledge first --who ana --why duplicate").exit_code, 0);
    assert_eq!(fixture.run("status").exit_code, 2);
    assert_eq!(
        fixture.run("acknowledge --all --who ana --why duplicate --json").collect_field("key")[0],
        "second"
    );
    assert_eq!((fixture.run("work --until-idle").exit_code, fixture.run("status").exit_code), (0, 0));
}
