//! Validates a voucher's amounts and their sums.

use crate::arca::arithmetic::{ZERO_RATE, check_taxes, exceeds_tolerance, get_vat_rate, is_valid_amount};
use crate::arca::detail::Detail;
use crate::arca::notice::Violations;
use crate::arca::voucher_type::{Class, VoucherType};

/// Whether every amount is in range, which also keeps the sums from overflowing.
pub(super) fn are_in_range(detail: &Detail) -> bool {
    [detail.total, detail.untaxed, detail.net, detail.exempt, detail.tax_total, detail.vat_total]
        .iter()
        .all(is_valid_amount)
        && detail.vat.iter().all(|line| is_valid_amount(&line.base) && is_valid_amount(&line.amount))
        && detail.taxes.iter().all(|tax| is_valid_amount(&tax.base) && is_valid_amount(&tax.amount))
}

pub(super) fn validate_amounts(kind: VoucherType, detail: &Detail, violations: &mut Violations) {
    let expected_total = detail.untaxed + detail.net + detail.exempt + detail.tax_total + detail.vat_total;
    let message = "ImpTotal debe ser la suma de ImpTotConc, ImpNeto, ImpOpEx, ImpTrib e ImpIVA.";
    violations.add_if(exceeds_tolerance(detail.total, expected_total, 1), 10048, message);
    check_taxes(detail, violations);
    if kind.class == Class::C {
        violations.add_if(!detail.vat.is_empty(), 10071, "La clase C no debe informar el objeto Iva.");
        violations.add_if(!detail.untaxed.is_zero(), 10043, "En la clase C ImpTotConc debe ser 0.");
        violations.add_if(!detail.exempt.is_zero(), 10044, "En la clase C ImpOpEx debe ser 0.");
        violations.add_if(!detail.vat_total.is_zero(), 10047, "En la clase C ImpIVA debe ser 0.");
    } else {
        check_vat(kind, detail, violations);
    }
}

fn check_vat(kind: VoucherType, detail: &Detail, violations: &mut Violations) {
    let lines = &detail.vat;
    let has_inconsistent_lines = if detail.vat_total.is_zero() {
        lines.iter().any(|line| line.id != ZERO_RATE)
    } else {
        lines.is_empty()
    };
    violations.add_if(
        has_inconsistent_lines,
        10018,
        "ImpIVA mayor a 0 requiere el objeto Iva; si es 0 solo se admite el Id 3.",
    );
    violations.add_if(
        lines.is_empty() && !detail.net.is_zero(),
        10070,
        "ImpNeto mayor a 0 requiere el objeto Iva.",
    );
    let sum = lines.iter().map(|line| line.amount).sum();
    let message = "ImpIVA debe ser la suma de los importes de las alicuotas.";
    violations.add_if(exceeds_tolerance(detail.vat_total, sum, lines.len()), 10023, message);

    // An ordinary note may adjust the VAT alone, so its bases need not add up.
    let must_check_bases = kind.is_fce() || !kind.is_note();
    let bases = lines.iter().map(|line| line.base).sum();
    let message = "ImpNeto debe ser la suma de las bases imponibles.";
    violations.add_if(must_check_bases && exceeds_tolerance(detail.net, bases, lines.len()), 10061, message);
    for (index, line) in lines.iter().enumerate() {
        let rate = get_vat_rate(line.id);
        let repeated = lines[..index].iter().any(|earlier| earlier.id == line.id);
        let miscalculated = rate.is_some_and(|rate| exceeds_tolerance(line.amount, line.base * rate, 1));
        violations.add_if(rate.is_none(), 10019, "El Id de la alicuota no es valido.");
        violations.add_if(!kind.is_note() && line.base.is_zero(), 10020, "BaseImp debe ser mayor a 0.");
        violations.add_if(repeated, 10022, "El Id de la alicuota no debe repetirse.");
        violations.add_if(
            must_check_bases && miscalculated,
            10051,
            "El importe no corresponde a la base por la alicuota.",
        );
    }
}
