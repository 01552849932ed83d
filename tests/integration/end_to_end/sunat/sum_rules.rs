//! The workbook's arithmetic rules, applied to the XML of random invoices. Each has a tolerance of 1.

use roxmltree::Node;
use talonario::Decimal;
use talonario_tests::sunat_fixtures::generate_invoice;

use super::SunatFixture;

fn select_nodes<'a>(node: Node<'a, 'a>, path: &str) -> Vec<Node<'a, 'a>> {
    let select_children = |nodes: Vec<Node<'a, 'a>>, name: &str| {
        nodes.iter().flat_map(Node::children).filter(|child| child.tag_name().name() == name).collect()
    };
    path.split('/').fold(vec![node], select_children)
}

fn sum_amounts<'a>(nodes: impl IntoIterator<Item = Node<'a, 'a>>, path: &str) -> Decimal {
    nodes
        .into_iter()
        .flat_map(|node| select_nodes(node, path))
        .map(|node| node.text().unwrap().parse::<Decimal>().unwrap())
        .sum()
}

fn select_by_code<'a>(node: Node<'a, 'a>, path: &str, code: &str, codes: &[&str]) -> Vec<Node<'a, 'a>> {
    select_nodes(node, path)
        .into_iter()
        .filter(|child| codes.contains(&select_nodes(*child, code)[0].text().unwrap()))
        .collect()
}

fn select_taxes<'a>(node: Node<'a, 'a>, codes: &[&str]) -> Vec<Node<'a, 'a>> {
    select_by_code(node, "TaxTotal/TaxSubtotal", "TaxCategory/TaxScheme/ID", codes)
}

fn sum_adjustments(node: Node, codes: &[&str]) -> Decimal {
    sum_amounts(select_by_code(node, "AllowanceCharge", "AllowanceChargeReasonCode", codes), "Amount")
}

#[test]
fn xml_of_random_invoices_satisfies_sum_rules() {
    let fixture = SunatFixture::new(false);
    for seed in 5_000..5_300 {
        fixture.issue_invoice(&seed.to_string(), generate_invoice(seed));
        let xml = fixture.sunat.xml(&seed.to_string(), None).unwrap();
        let document = roxmltree::Document::parse(&xml).unwrap();
        let root = document.root_element();
        let assert_rule = |rule: u32, actual: Decimal, expected: Decimal| {
            assert!(
                (actual - expected).abs() <= Decimal::ONE,
                "seed {seed}, rule {rule}: got {actual}, expected {expected}"
            );
        };
        let charged_lines: Vec<_> = select_nodes(root, "InvoiceLine")
            .into_iter()
            .filter(|line| select_taxes(*line, &["9996"]).is_empty())
            .collect();
        let mut rate = Decimal::ZERO;
        for &line in &charged_lines {
            let [quantity, value] =
                ["InvoicedQuantity", "LineExtensionAmount"].map(|name| sum_amounts([line], name));
            let gross = quantity * sum_amounts([line], "Price/PriceAmount");
            assert_rule(3271, value, gross - sum_adjustments(line, &["00"]) + sum_adjustments(line, &["47"]));
            let with_taxes = value + sum_amounts([line], "TaxTotal/TaxAmount")
                - sum_adjustments(line, &["01"])
                + sum_adjustments(line, &["48"]);
            assert_rule(
                3270,
                sum_amounts([line], "PricingReference/AlternativeConditionPrice/PriceAmount"),
                with_taxes / quantity,
            );
            for igv in select_taxes(line, &["1000", "1016"]) {
                rate = sum_amounts([igv], "TaxCategory/Percent") / Decimal::ONE_HUNDRED;
                assert_rule(
                    3103,
                    sum_amounts([igv], "TaxAmount"),
                    sum_amounts([igv], "TaxableAmount") * rate,
                );
            }
        }
        let get_total = |name: &str| sum_amounts([root], &format!("LegalMonetaryTotal/{name}"));
        let global_adjustment = sum_adjustments(root, &["49"]) - sum_adjustments(root, &["02"]);
        let igv_base = sum_amounts(
            charged_lines.iter().flat_map(|line| select_taxes(*line, &["1000", "1016"])),
            "TaxableAmount",
        ) + global_adjustment;
        let other_taxes = sum_amounts(select_taxes(root, &["2000", "7152"]), "TaxAmount");
        let igv = sum_amounts(select_taxes(root, &["1000", "1016"]), "TaxAmount");
        assert_rule(
            3278,
            get_total("LineExtensionAmount"),
            sum_amounts(charged_lines, "LineExtensionAmount") + global_adjustment,
        );
        assert_rule(3291, igv, (igv_base - sum_adjustments(root, &["04"])) * rate);
        assert_rule(3294, sum_amounts([root], "TaxTotal/TaxAmount"), igv + other_taxes);
        assert_rule(
            3279,
            get_total("TaxInclusiveAmount"),
            get_total("LineExtensionAmount") + other_taxes + igv_base * rate,
        );
        let payable = get_total("TaxInclusiveAmount") + get_total("ChargeTotalAmount")
            - get_total("AllowanceTotalAmount");
        assert_rule(
            3280,
            get_total("PayableAmount"),
            payable - get_total("PrepaidAmount") + get_total("PayableRoundingAmount"),
        );
    }
}
