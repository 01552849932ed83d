//! WSFEXv1's replies. Each has one `FEXErr`, whose code is 0 when all is well.

use jiff::civil::Date;
use roxmltree::Node;
use rust_decimal::Decimal;

use super::DESCRIPTOR;
use crate::arca::codes::{ArcaIdType, NO_ID};
use crate::arca::invoice::items::Item;
use crate::arca::invoice::payload::Voucher;
use crate::arca::invoice::query_results::ArcaPointOfSale;
use crate::arca::invoice::regimes::ArcaExport;
use crate::arca::invoice::response;
use crate::arca::invoice::response::{
    check_series, parse_amount, parse_authorization, parse_if_successful, parse_optional_date,
    parse_required_date,
};
use crate::arca::invoice::totals::ArcaTotals;
use crate::arca::soap::{ParseResult, build_authority_finding};
use crate::encoding::xml::NodeExt;
use crate::journal::Series;
use crate::journal::sequence::{Authorization, AuthorizedVoucher, BatchResult, NumberedDocument};
use crate::model::finding::{Finding, finding};

pub(super) const OUT_OF_SEQUENCE: &str = "1535";
pub(super) const ID_IN_USE: &str = "id_taken";
const NO_SUCH_VOUCHER: &str = "1020";
const NO_SUCH_RATE: &str = "1800";
const SERIES: [&str; 2] = ["Punto_vta", "Cbte_tipo"];

pub(in crate::arca) fn parse_last_id(result: Node) -> ParseResult<i64> {
    parse_if_successful(parse_errors(result), None, || {
        let id = result.require_child("FEXResultGet")?.parse_required("Id")?;
        (0..999_999_999_999_999).contains(&id).then_some(id).ok_or(format!("no Id is left after {id}"))
    })
}

pub(in crate::arca) fn parse_last_number(result: Node) -> ParseResult<i64> {
    parse_if_successful(parse_errors(result), None, || {
        response::parse_last_number(result.require_child("FEXResult_LastCMP")?, "Cbte_nro")
    })
}

pub(in crate::arca) fn parse_lookup(
    result: Node,
    series: &Series,
    number: i64,
) -> ParseResult<Option<AuthorizedVoucher>> {
    parse_if_successful(parse_errors(result), Some((NO_SUCH_VOUCHER, None)), || {
        let copy = result.require_child("FEXResultGet")?;
        check_series(copy, SERIES, series)?;
        if copy.parse_required::<i64>("Cbte_nro")? != number {
            return Err("the reply is about another voucher".to_owned());
        }
        Ok(Some(response::build_authorized_voucher(
            number,
            parse_required_date(copy, "Fecha_cbte")?,
            parse_voucher(copy)?,
            parse_export_authorization(copy, result)?,
            false,
        )))
    })
}

pub(in crate::arca) fn parse_batch_result(
    result: Node,
    series: &Series,
    sent: &NumberedDocument,
) -> ParseResult<BatchResult> {
    let errors = parse_errors(result);
    let refused = |reasons| {
        Ok(Ok(BatchResult {
            granted: Vec::new(),
            rejection: Some(response::build_rejection(0..1, reasons, &[OUT_OF_SEQUENCE])),
        }))
    };
    let verdict =
        result.find_child("FEXResultAuth").filter(|verdict| verdict.find_text("Resultado").is_some());
    let Some(verdict) = verdict else {
        return match errors.first() {
            Some(error) if DESCRIPTOR.is_infrastructure_error(error) => Ok(Err(errors)),
            // Only validation codes prove that nothing was authorized.
            Some(error) if error.code.parse().unwrap_or(0) > 1_000 => refused(errors),
            _ => Err("the reply has neither a verdict nor a validation's error".to_owned()),
        };
    };
    let is_match = check_series(verdict, SERIES, series).is_ok()
        && verdict.parse_required("Cbte_nro") == Ok(sent.number);
    match (verdict.find_text("Resultado"), verdict.find_text("Reproceso") == Some("S")) {
        // The request may have been duplicated in transit. Only a lookup can prove that the content matches.
        (_, true) if is_match => Err("the reply repeats an earlier answer".to_owned()),
        (_, true) => Ok(Err(vec![finding!(
            ID_IN_USE,
            "",
            "another system has used the request's Id, so ARCA answered with that voucher; a new Id is taken",
            "otro sistema usó el Id del pedido y ARCA respondió con ese comprobante; se toma un Id nuevo",
        )])),
        _ if errors.iter().any(|error| DESCRIPTOR.is_infrastructure_error(error)) => Ok(Err(errors)),
        (Some("A"), _)
            if is_match && parse_optional_date(verdict, "Fch_cbte").is_none_or(|date| date == sent.date) =>
        {
            Ok(Ok(BatchResult {
                granted: vec![parse_export_authorization(verdict, result)?],
                rejection: None,
            }))
        }
        (Some("R"), _) if is_match => refused([parse_observations(verdict), errors].concat()),
        _ => Err("the reply does not answer the request".to_owned()),
    }
}

pub(in crate::arca) fn parse_rate(result: Node) -> ParseResult<Option<(Decimal, Date)>> {
    parse_if_successful(parse_errors(result), Some((NO_SUCH_RATE, None)), || {
        let rate = result
            .find_child("FEXResultGet")
            .and_then(|rate| Some((rate, parse_optional_date(rate, "Mon_fecha")?)));
        rate.map(|(rate, day)| Ok((parse_amount(rate, "Mon_ctz")?, day))).transpose()
    })
}

pub(in crate::arca) fn parse_rows<'a, 'input>(
    result: Node<'a, 'input>,
) -> ParseResult<Vec<Node<'a, 'input>>> {
    parse_if_successful(parse_errors(result), None, || {
        Ok(response::parse_rows(result.find_child("FEXResultGet")))
    })
}

pub(in crate::arca) fn parse_points_of_sale(result: Node) -> ParseResult<Vec<ArcaPointOfSale>> {
    response::parse_points_of_sale(parse_rows(result), ["Pve_Nro", "Pve_Bloqueado", "Pve_FchBaja"])
}

fn parse_export_authorization(node: Node, result: Node) -> Result<Authorization, String> {
    let notices = parse_message(result, ["FEXEvents", "EventCode", "EventMsg"]);
    parse_authorization(node, ["Cae", "Fch_venc_Cae"], [parse_observations(node), notices].concat())
}

fn parse_errors(result: Node) -> Vec<Finding> {
    parse_message(result, ["FEXErr", "ErrCode", "ErrMsg"])
}

fn parse_message(result: Node, [name, code, text]: [&str; 3]) -> Vec<Finding> {
    let read = |node: Node| {
        Some(build_authority_finding(
            node.find_text(code).filter(|code| *code != "0")?,
            node.find_text(text).unwrap_or_default(),
        ))
    };
    result.find_children(name).filter_map(read).collect()
}

/// `Motivos_Obs` has codes alone.
fn parse_observations(node: Node) -> Vec<Finding> {
    let codes = node.find_text("Motivos_Obs").unwrap_or_default().split(|c: char| !c.is_ascii_digit());
    let remark =
        |code: &str| finding!(code, "", "ARCA makes observation {code}", "ARCA hace la observación {code}");
    codes.filter(|code: &&str| !code.is_empty()).map(remark).collect()
}

fn parse_voucher(copy: Node) -> Result<Voucher, String> {
    let items = copy.find_list_items("Items", "Item").map(|node| {
        let details = response::parse_item_details(node, ["Pro_codigo", "Pro_ds", "Pro_umed", "Pro_qty"]);
        Ok(Item { amount: parse_amount(node, "Pro_total_item")?, ..details })
    });
    let associated =
        copy.find_list_items("Cmps_asoc", "Cmp_asoc").filter(|node| node.first_element_child().is_some());
    let associated =
        associated.map(|node| response::parse_reference(node, ["Cbte_tipo", "Cbte_punto_vta", "Cbte_nro"]));
    let (total, buyer_id) =
        (copy.parse_required("Imp_total")?, copy.parse_optional("Cuit_pais_cliente")?.unwrap_or(0));
    Ok(Voucher {
        concept: copy.parse_required("Tipo_expo")?,
        buyer_id_type: if buyer_id == 0 { NO_ID } else { ArcaIdType::Cuit.id() },
        buyer_id,
        totals: ArcaTotals { net: total, total, ..ArcaTotals::default() },
        payment_due: parse_optional_date(copy, "Fecha_pago"),
        currency: copy.parse_required("Moneda_Id")?,
        exchange_rate: parse_amount(copy, "Moneda_ctz")?,
        paid_in_currency: copy.find_text("CanMisMonExt") == Some("S"),
        associated: associated.collect::<Result<_, String>>()?,
        items: items.collect::<Result<_, String>>()?,
        export: Some(ArcaExport {
            country: copy.parse_required("Dst_cmp")?,
            customer_tax_id: copy.parse_optional("Id_impositivo")?,
            customer_name: copy.parse_optional("Cliente")?.unwrap_or_default(),
            customer_address: copy.parse_optional("Domicilio_cliente")?.unwrap_or_default(),
            payment_terms: copy.parse_optional("Forma_pago")?,
            incoterms: copy.parse_optional("Incoterms")?,
            ..ArcaExport::default()
        }),
        ..Voucher::default()
    })
}
