//! Opening a series, and pausing one whose numbers another till uses.

use talonario::State::{Authorized, Conflict, ManualReview};
use talonario::SunatKind;
use talonario_tests::fixtures::list_codes;
use talonario_tests::sunat_fixtures::{build_boleta, build_factura};

use super::SunatFixture;

#[test]
fn open_series_corrects_next_number_until_one_is_assigned() {
    let fixture = SunatFixture::new(false);
    let open_series =
        |next_number| fixture.sunat.open_series("F001", SunatKind::Factura, next_number).unwrap();
    assert_eq!([15_010, 1_501].map(open_series), [15_010, 1_501]);
    assert_eq!(fixture.issue_invoice("a", build_factura(10)).number, Some(1_501));
    assert_eq!([1_400, 16_000, 1_501, 1_600].map(open_series), [1_502, 16_000, 16_000, 1_600]);
    assert_eq!(fixture.issue_invoice("b", build_factura(10)).number, Some(1_600));
    assert_eq!(open_series(1_550), 1_601);
}

#[test]
fn first_report_of_used_number_pauses_series_and_reports_other_boletas() {
    for (has_consulta, total, state) in
        [(true, "10.00", ManualReview), (true, "9.00", Conflict), (false, "10.00", Conflict)]
    {
        for other_count in [0, 3] {
            let fixture = SunatFixture::new(has_consulta);
            fixture.add_external_filing(3, "B001", 1, total);
            fixture.issue_invoice("used", build_boleta(10));
            (0..other_count)
                .for_each(|index| _ = fixture.issue_invoice(&index.to_string(), build_boleta(20)));
            assert_eq!(fixture.flush_and_run_worker().pending, 0);

            assert_eq!(fixture.get_document("used").state, state);
            (0..other_count).for_each(|index| fixture.assert_document(&index.to_string(), Authorized, &[]));
            let error = fixture.sunat.issue("next", build_boleta(30)).unwrap_err();
            assert_eq!(list_codes(error.findings()), ["series_paused"]);
            fixture.sunat.open_series("B001", SunatKind::Boleta, 50).unwrap();
            assert_eq!(fixture.issue_invoice("next", build_boleta(30)).number, Some(50));
        }
    }
}
