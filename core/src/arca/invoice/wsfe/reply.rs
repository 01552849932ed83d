//! Parses WSFEv1's replies. A reply that does not match the request is unparsable, and leaves the outcome
//! unknown.

use jiff::civil::Date;
use roxmltree::Node;
use rust_decimal::Decimal;

use super::DESCRIPTOR;
use crate::arca::invoice::caea_grant::CaeaGrant;
use crate::arca::invoice::payload::Voucher;
use crate::arca::invoice::query_results::ArcaPointOfSale;
use crate::arca::invoice::response;
use crate::arca::invoice::response::{
    check_series, parse_amount, parse_authorization, parse_if_successful, parse_optional_date, parse_period,
    parse_required_date,
};
use crate::arca::invoice::totals::{ArcaTaxAmount, ArcaTotals, ArcaVatAmount};
use crate::arca::soap::{ParseResult, build_authority_finding};
use crate::encoding::xml::NodeExt;
use crate::journal::Series;
use crate::journal::sequence::{AuthorizedVoucher, BatchResult, NumberedDocument, Rejection};
use crate::model::finding::Finding;

/// For a CAE; and for a CAEA's number and date.
pub(super) const OUT_OF_SEQUENCE: [&str; 3] = ["10016", "703", "704"];
pub(super) const BATCH_TOO_LARGE: &str = "10003";
/// A half-month's vouchers are taken from its second day.
const TOO_EARLY: &str = "1414";
const NO_SUCH_DATA: &str = "602";
/// These concern the issuer or the point of sale, so every voucher of the request would get them.
const SERIES_ERRORS: [&str; 5] = ["10000", "10004", "10005", "10006", "10007"];
const MAX_MESSAGES: usize = 50;
const SERIES: [&str; 2] = ["PtoVta", "CbteTipo"];

pub(in crate::arca) fn parse_last_number(result: Node, series: &Series) -> ParseResult<i64> {
    parse_if_successful(parse_errors(result), None, || {
        check_series(result, SERIES, series).and(response::parse_last_number(result, "CbteNro"))
    })
}

pub(in crate::arca) fn parse_lookup(
    result: Node,
    series: &Series,
    number: i64,
) -> ParseResult<Option<AuthorizedVoucher>> {
    parse_if_successful(parse_errors(result), Some((NO_SUCH_DATA, None)), || {
        let copy = result.require_child("ResultGet")?;
        check_series(copy, SERIES, series)?;
        if !(copy.parse_required("CbteDesde")?..=copy.parse_required("CbteHasta")?).contains(&number) {
            return Err("the reply is about another voucher".to_owned());
        }
        let authorization = parse_authorization(
            copy,
            ["CodAutorizacion", "FchVto"],
            parse_observations(copy, &parse_events(result)),
        )?;
        let is_caea = copy.find_text("EmisionTipo") == Some("CAEA");
        Ok(Some(response::build_authorized_voucher(
            number,
            parse_required_date(copy, "CbteFch")?,
            parse_voucher(copy)?,
            authorization,
            is_caea,
        )))
    })
}

pub(in crate::arca) fn parse_batch_result(
    result: Node,
    series: &Series,
    batch: &[NumberedDocument],
    is_report: bool,
) -> ParseResult<BatchResult> {
    let errors = parse_errors(result);
    if errors.iter().any(|error| {
        DESCRIPTOR.is_infrastructure_error(error)
            || [BATCH_TOO_LARGE, TOO_EARLY].contains(&error.code.as_str())
    }) {
        return Ok(Err(errors));
    }
    let (detail, first_validation) =
        if is_report { ("FECAEADetResponse", 700) } else { ("FECAEDetResponse", 10_000) };
    let details: Vec<_> = result.find_list_items("FeDetResp", detail).collect();
    if details.is_empty() {
        return match errors.first() {
            None => Err("the reply has neither details nor errors".to_owned()),
            // Only validation codes prove that nothing was authorized.
            Some(error) if error.code.parse().unwrap_or(0) < first_validation => Err(error.to_string()),
            Some(_) => Ok(Ok(BatchResult {
                granted: Vec::new(),
                rejection: Some(build_rejection(0, batch.len(), errors)),
            })),
        };
    }
    check_series(result.require_child("FeCabResp")?, SERIES, series)?;

    let notices = parse_events(result);
    let mut answer = BatchResult::default();
    for (index, (detail, sent)) in details.iter().zip(batch).enumerate() {
        let is_match = detail.parse_required::<i64>("CbteDesde")? == sent.number
            && detail.parse_optional::<Date>("CbteFch")?.is_none_or(|date| date == sent.date);
        match detail.find_text("Resultado") {
            Some("A") if is_match && index == answer.granted.len() => {
                let remarks = parse_observations(*detail, &notices);
                answer.granted.push(match is_report {
                    true => response::parse_reported_authorization(*detail, "CAEA", sent, remarks)?,
                    false => parse_authorization(*detail, ["CAE", "CAEFchVto"], remarks)?,
                });
            }
            Some("R") if is_match => {}
            _ => return Err("the reply's details do not answer the request".to_owned()),
        }
    }
    let first_refused = answer.granted.len();
    if details.len() > batch.len() || first_refused == details.len() && first_refused < batch.len() {
        return Err("the reply's details do not answer the request".to_owned());
    }
    if let Some(detail) = details.get(first_refused) {
        // The reasons are in the detail, the errors or both. Later details have no reasons of their own.
        let reasons = parse_observations(*detail, &errors);
        let is_early = |reason: &Finding| first_refused == 0 && reason.code == TOO_EARLY;
        if reasons
            .iter()
            .any(|reason| DESCRIPTOR.internal_error_codes.contains(&reason.code.as_str()) || is_early(reason))
        {
            return Ok(Err(reasons));
        }
        answer.rejection = Some(build_rejection(first_refused, batch.len(), reasons));
    }
    Ok(Ok(answer))
}

fn build_rejection(index: usize, count: usize, findings: Vec<Finding>) -> Rejection {
    let is_shared = findings.iter().any(|finding| SERIES_ERRORS.contains(&finding.code.as_str()));
    response::build_rejection(index..if is_shared { count } else { index + 1 }, findings, &OUT_OF_SEQUENCE)
}

pub(in crate::arca) fn parse_rate(result: Node) -> ParseResult<Option<(Decimal, Date)>> {
    parse_if_successful(parse_errors(result), Some((NO_SUCH_DATA, None)), || {
        let rate = result.require_child("ResultGet")?;
        Ok(Some((parse_amount(rate, "MonCotiz")?, parse_required_date(rate, "FchCotiz")?)))
    })
}

pub(in crate::arca) fn parse_rows<'a, 'input>(
    result: Node<'a, 'input>,
) -> ParseResult<Vec<Node<'a, 'input>>> {
    parse_if_successful(parse_errors(result), Some((NO_SUCH_DATA, Vec::new())), || {
        Ok(response::parse_rows(result.find_child("ResultGet")))
    })
}

pub(in crate::arca) fn parse_points_of_sale(result: Node) -> ParseResult<Vec<ArcaPointOfSale>> {
    response::parse_points_of_sale(parse_rows(result), ["Nro", "Bloqueado", "FchBaja"])
}

pub(in crate::arca) fn parse_grant(result: Node) -> ParseResult<CaeaGrant> {
    parse_if_successful(parse_errors(result), None, || {
        response::parse_grant(
            result.require_child("ResultGet")?,
            ["FchVigDesde", "FchVigHasta", "FchTopeInf"],
        )
    })
}

pub(in crate::arca) fn parse_unused_report(result: Node) -> ParseResult<Vec<Finding>> {
    response::parse_unused_report(&DESCRIPTOR, parse_errors(result), result.find_text("Resultado"))
}

fn parse_errors(result: Node) -> Vec<Finding> {
    parse_messages(result, "Errors", "Err").collect()
}

fn parse_events(result: Node) -> Vec<Finding> {
    parse_messages(result, "Events", "Evt").collect()
}

fn parse_observations(detail: Node, more: &[Finding]) -> Vec<Finding> {
    parse_messages(detail, "Observaciones", "Obs").chain(more.iter().cloned()).collect()
}

fn parse_messages<'a>(node: Node<'a, 'a>, list: &'a str, item: &'a str) -> impl Iterator<Item = Finding> {
    node.find_list_items(list, item).take(MAX_MESSAGES).map(|node| {
        build_authority_finding(
            node.find_text("Code").unwrap_or_default(),
            node.find_text("Msg").unwrap_or_default(),
        )
    })
}

fn parse_voucher(copy: Node) -> Result<Voucher, String> {
    let vat = copy.find_list_items("Iva", "AlicIva").map(|vat| {
        Ok(ArcaVatAmount {
            id: vat.parse_required("Id")?,
            base: parse_amount(vat, "BaseImp")?,
            amount: parse_amount(vat, "Importe")?,
        })
    });
    let taxes = copy.find_list_items("Tributos", "Tributo").map(|tax| {
        let (base, rate, amount) =
            (parse_amount(tax, "BaseImp")?, parse_amount(tax, "Alic")?, parse_amount(tax, "Importe")?);
        Ok(ArcaTaxAmount { id: tax.parse_required("Id")?, description: None, base, rate, amount })
    });
    let associated = copy
        .find_list_items("CbtesAsoc", "CbteAsoc")
        .map(|node| response::parse_reference(node, ["Tipo", "PtoVta", "Nro"]));
    copy.require_child("ImpTotal")?;
    let number_range = (copy.parse_required("CbteDesde")?, copy.parse_required("CbteHasta")?);
    Ok(Voucher {
        number_range: Some(number_range).filter(|(first, last)| first != last),
        concept: copy.parse_required("Concepto")?,
        buyer_id_type: copy.parse_required("DocTipo")?,
        buyer_id: copy.parse_required("DocNro")?,
        buyer_vat_status: copy.parse_optional("CondicionIVAReceptorId")?.filter(|id| *id != 0),
        totals: ArcaTotals {
            net: parse_amount(copy, "ImpNeto")?,
            vat: parse_amount(copy, "ImpIVA")?,
            exempt: parse_amount(copy, "ImpOpEx")?,
            untaxed: parse_amount(copy, "ImpTotConc")?,
            other_taxes: parse_amount(copy, "ImpTrib")?,
            total: parse_amount(copy, "ImpTotal")?,
            vat_amounts: vat.collect::<Result<_, String>>()?,
            tax_amounts: taxes.collect::<Result<_, String>>()?,
        },
        service_period: parse_period(copy, ["FchServDesde", "FchServHasta"]),
        payment_due: parse_optional_date(copy, "FchVtoPago"),
        currency: copy.parse_required("MonId")?,
        exchange_rate: parse_amount(copy, "MonCotiz")?,
        paid_in_currency: copy.find_text("CanMisMonExt") == Some("S"),
        associated: associated.collect::<Result<_, String>>()?,
        associated_period: copy
            .find_child("PeriodoAsoc")
            .and_then(|node| parse_period(node, ["FchDesde", "FchHasta"])),
        ..Voucher::default()
    })
}
