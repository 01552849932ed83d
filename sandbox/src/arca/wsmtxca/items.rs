//! Validates line items and the totals derived from them.

use std::collections::{BTreeMap, BTreeSet};

use rust_decimal::Decimal;

use crate::arca::arithmetic::{ZERO_RATE, exceeds_tolerance, get_vat_rate};
use crate::arca::notice::{Notice, Violations};
use crate::arca::record::XmlRecord;
use crate::arca::tables;
use crate::arca::voucher_type::{Class, VoucherType};

const UNTAXED: i32 = 1;
const EXEMPT: i32 = 2;
const RETURN: i32 = 95;
const ADVANCE: i32 = 97;
const DISCOUNT: i32 = 99;

/// The totals of the items with one VAT condition.
#[derive(Clone, Copy, Default)]
struct ItemTotals {
    amount: Decimal,
    vat: Decimal,
    item_count: usize,
}

pub(super) fn validate_items(kind: VoucherType, record: &XmlRecord, violations: &mut Violations) {
    let items = record.get_list("arrayItems");
    let mut totals = BTreeMap::<i32, ItemTotals>::new();
    for item in items {
        check_fields(item, violations);
        let sum = totals.entry(item.parse_or_default("codigoCondicionIVA")).or_default();
        sum.amount += item.get_amount("importeItem");
        sum.vat += check_amounts(kind.class == Class::A, item, violations);
        sum.item_count += 1;
    }
    let collect_conditions = |discounts: bool| -> BTreeSet<i32> {
        let selected = items
            .iter()
            .filter(|item| (item.parse_field("codigoUnidadMedida") == Some(DISCOUNT)) == discounts);
        selected.map(|item| item.parse_or_default("codigoCondicionIVA")).collect()
    };
    let has_unmatched_discount = !collect_conditions(true).is_subset(&collect_conditions(false));
    violations.add_if(
        has_unmatched_discount,
        513,
        "Una bonificacion requiere otro item con su condicion de IVA.",
    );
    check_vat_subtotals(record, &totals, violations);
    check_totals(record, &totals, violations);
}

/// There is no product registry to query, so a GTIN with a valid check digit is accepted.
pub(super) fn list_warnings(record: &XmlRecord) -> Vec<Notice> {
    let unknown = record
        .get_list("arrayItems")
        .iter()
        .filter_map(|item| item.get_text("codigoMtx"))
        .find(|code| !is_gtin(code));
    unknown
        .map(|code| Notice::new(504, &format!("El codigoMtx {code} no es un GTIN registrado.")))
        .into_iter()
        .collect()
}

fn is_gtin(code: &str) -> bool {
    let weighted = code.chars().rev().zip([1, 3].into_iter().cycle());
    let sum: Option<u32> = weighted.map(|(digit, weight)| Some(digit.to_digit(10)? * weight)).take(13).sum();
    matches!(code.len(), 8 | 12 | 13) && sum.is_some_and(|sum| sum % 10 == 0)
}

fn check_fields(item: &XmlRecord, violations: &mut Violations) {
    let unit = item.parse_or_default("codigoUnidadMedida");
    let is_priced = !matches!(unit, ADVANCE | DISCOUNT);
    let (units, has_gtin) =
        (item.parse_field::<i32>("unidadesMtx"), item.get_non_empty_text("codigoMtx").is_some());
    violations.add_if(is_priced && units.is_none(), 500, "unidadesMtx es obligatorio.");
    violations.add_if(units.is_some_and(|units| units < 1), 501, "unidadesMtx debe ser al menos 1.");
    violations.add_if(units > Some(999_999), 502, "unidadesMtx admite 6 digitos.");
    violations.add_if(is_priced && !has_gtin, 503, "codigoMtx es obligatorio.");
    violations.add_if(!is_priced && units.is_some() != has_gtin, 520, "unidadesMtx y codigoMtx van juntos.");
    violations.add_if(item.count_chars("codigo") > 50, 505, "codigo admite 50 caracteres.");
    let described = (1..=4000).contains(&item.count_chars("descripcion"));
    violations.add_if(!described, 506, "descripcion lleva de 1 a 4000 caracteres.");
    violations.add_if(unit != RETURN && !tables::is_unit(unit), 508, "codigoUnidadMedida no es valido.");
    for (name, code) in [("cantidad", 507), ("precioUnitario", 509)] {
        violations.add_if(
            item.contains(name) != is_priced,
            code,
            &format!("{name} va en toda unidad salvo 97 y 99."),
        );
    }
    violations.add_if(
        !is_priced && item.contains("importeBonificacion"),
        510,
        "La unidad no lleva bonificacion.",
    );
    let known = tables::ITEM_VAT_CONDITIONS.contains(item.parse_or_default::<i32>("codigoCondicionIVA"));
    violations.add_if(!known, 512, "codigoCondicionIVA no es valido.");
}

/// Returns the item's VAT. The price excludes VAT in class A, and includes it in class B.
fn check_amounts(is_class_a: bool, item: &XmlRecord, violations: &mut Violations) -> Decimal {
    let (unit, amount) = (item.parse_or_default("codigoUnidadMedida"), item.get_amount("importeItem"));
    let rate = get_vat_rate(item.parse_or_default("codigoCondicionIVA")).unwrap_or_default();
    let contained_vat = amount - amount / (Decimal::ONE + rate);
    let mut expected_vat = contained_vat;
    if !matches!(unit, ADVANCE | DISCOUNT) {
        let price = item.get_amount("precioUnitario") * item.get_amount("cantidad")
            - item.get_amount("importeBonificacion");
        violations.add_if(
            price < Decimal::ZERO,
            511,
            "importeBonificacion supera el precio por la cantidad.",
        );
        let price = if unit == RETURN { -price } else { price };
        expected_vat = price * rate;
        let expected = if is_class_a { price + expected_vat } else { price };
        violations.add_if(
            exceeds_tolerance(amount, expected, 1),
            519,
            "importeItem no corresponde al precio y la cantidad.",
        );
    }
    let has_invalid_sign = unit != ADVANCE && (amount < Decimal::ZERO) != matches!(unit, RETURN | DISCOUNT);
    violations.add_if(has_invalid_sign, 518, "El signo de importeItem no corresponde a la unidad.");
    violations.add_if(
        item.contains("importeIVA") != is_class_a,
        514,
        "importeIVA se informa en la clase A, y solo en ella.",
    );
    let Some(vat) = item.parse_field("importeIVA").filter(|_| is_class_a) else { return contained_vat };
    let code = if rate.is_zero() { 521 } else { 515 };
    violations.add_if(
        exceeds_tolerance(vat, expected_vat, 1),
        code,
        "importeIVA no corresponde a la alicuota.",
    );
    vat
}

fn check_vat_subtotals(record: &XmlRecord, totals: &BTreeMap<i32, ItemTotals>, violations: &mut Violations) {
    let mut stated = BTreeSet::new();
    for subtotal in record.get_list("arraySubtotalesIVA") {
        let id = subtotal.parse_or_default("codigo");
        violations.add_if(
            id == ZERO_RATE || get_vat_rate(id).is_none(),
            400,
            "El codigo del subtotal no es valido.",
        );
        violations.add_if(!stated.insert(id), 402, "El codigo del subtotal no debe repetirse.");
        let is_mismatch = totals
            .get(&id)
            .is_some_and(|sum| exceeds_tolerance(subtotal.get_amount("importe"), sum.vat, sum.item_count));
        violations.add_if(is_mismatch, 401, "El subtotal debe ser la suma del IVA de sus items.");
    }
    let used = totals.keys().filter(|id| **id > ZERO_RATE);
    let matches_items = used.eq(stated.range(ZERO_RATE + 1..));
    violations.add_if(!matches_items, 403, "Debe haber un subtotal de IVA por cada alicuota usada.");
}

fn check_totals(record: &XmlRecord, totals: &BTreeMap<i32, ItemTotals>, violations: &mut Violations) {
    let [taxed, untaxed, exempt, subtotal, taxes, total] =
        ["Gravado", "NoGravado", "Exento", "Subtotal", "OtrosTributos", "Total"]
            .map(|name| record.get_amount(&format!("importe{name}")));
    let mut check_sum = |stated, computed, line_count, code, name| {
        violations.add_if(
            exceeds_tolerance(stated, computed, line_count),
            code,
            &format!("{name} no es la suma de sus partes."),
        );
    };
    let parts = [
        (taxed, ZERO_RATE..=i32::MAX, 110, "importeGravado"),
        (untaxed, UNTAXED..=UNTAXED, 111, "importeNoGravado"),
        (exempt, EXEMPT..=EXEMPT, 112, "importeExento"),
    ];
    for (stated, conditions, code, name) in parts {
        let selected = totals.range(conditions).map(|(_, sum)| sum);
        let net = selected.clone().map(|sum| sum.amount - sum.vat).sum();
        check_sum(stated, net, selected.map(|sum| sum.item_count).sum(), code, name);
    }
    let vat: Decimal =
        record.get_list("arraySubtotalesIVA").iter().map(|subtotal| subtotal.get_amount("importe")).sum();
    let items: Decimal = totals.values().map(|sum| sum.amount).sum();
    check_sum(subtotal, taxed + untaxed + exempt, 1, 113, "importeSubtotal");
    check_sum(total, subtotal + taxes + vat, 1, 115, "importeTotal");
    check_sum(total, items + taxes, record.get_list("arrayItems").len(), 116, "importeTotal");
}
