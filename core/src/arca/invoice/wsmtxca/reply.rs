//! WSMTXCA's replies. A rejection echoes nothing of the request.

use jiff::civil::Date;
use roxmltree::Node;
use rust_decimal::Decimal;

use super::DESCRIPTOR;
use crate::arca::codes::NO_ID;
use crate::arca::invoice::caea_grant::{CaeaGrant, HalfMonth};
use crate::arca::invoice::items::Item;
use crate::arca::invoice::payload::Voucher;
use crate::arca::invoice::query_results::ArcaPointOfSale;
use crate::arca::invoice::response;
use crate::arca::invoice::response::{
    check_series, parse_amount, parse_authorization, parse_if_successful, parse_optional_date, parse_period,
    parse_required_date,
};
use crate::arca::invoice::totals::{ArcaTaxAmount, ArcaTotals};
use crate::arca::soap::{ParseResult, build_authority_finding};
use crate::encoding::xml::NodeExt;
use crate::journal::Series;
use crate::journal::sequence::{AuthorizedVoucher, BatchResult, NumberedDocument};
use crate::model::finding::Finding;

/// For a CAE's number and date; and for a CAEA's.
pub(super) const OUT_OF_SEQUENCE: [&str; 4] = ["102", "104", "703", "704"];
/// Another request for the series is in progress, or it is a half-month's first day, which takes no reports.
const RETRY_LATER: [&str; 3] = ["135", "739", "706"];
const EMPTY_SERIES: &str = "1502";
const NO_SUCH_VOUCHER: &str = "1503";
const IDENTITY: [&str; 3] = ["codigoTipoComprobante", "numeroPuntoVenta", "numeroComprobante"];

pub(in crate::arca) fn parse_last_number(response: Node) -> ParseResult<i64> {
    parse_if_successful(parse_errors(response), Some((EMPTY_SERIES, 0)), || {
        response::parse_last_number(response, "numeroComprobante")
    })
}

pub(in crate::arca) fn parse_lookup(
    response: Node,
    series: &Series,
    number: i64,
) -> ParseResult<Option<AuthorizedVoucher>> {
    parse_if_successful(parse_errors(response), Some((NO_SUCH_VOUCHER, None)), || {
        let copy = response.require_child("comprobante")?;
        check_identity(copy, series, number)?;
        let authorization = parse_authorization(
            copy,
            ["codigoAutorizacion", "fechaVencimiento"],
            parse_observations(response),
        )?;
        let is_caea = copy.find_text("codigoTipoAutorizacion") == Some("A");
        Ok(Some(response::build_authorized_voucher(
            number,
            parse_required_date(copy, "fechaEmision")?,
            parse_voucher(copy)?,
            authorization,
            is_caea,
        )))
    })
}

pub(in crate::arca) fn parse_batch_result(
    response: Node,
    series: &Series,
    sent: &NumberedDocument,
    is_report: bool,
) -> ParseResult<BatchResult> {
    let errors = parse_errors(response);
    match response.find_text("resultado") {
        // `O` is authorized, with observations.
        Some("A" | "O") => {
            let echo = response.require_child(if is_report {
                "comprobanteCAEAResponse"
            } else {
                "comprobanteResponse"
            })?;
            check_identity(echo, series, sent.number)?;
            let granted = match parse_optional_date(echo, "fechaEmision") {
                _ if is_report => {
                    response::parse_reported_authorization(echo, "CAEA", sent, parse_observations(response))?
                }
                Some(date) if date != sent.date => return Err("the reply has another date".to_owned()),
                _ => parse_authorization(echo, ["CAE", "fechaVencimientoCAE"], parse_observations(response))?,
            };
            Ok(Ok(BatchResult { granted: vec![granted], rejection: None }))
        }
        Some("R") if errors.iter().any(|error| RETRY_LATER.contains(&error.code.as_str())) => Ok(Err(errors)),
        Some("R") => Ok(Ok(BatchResult {
            granted: Vec::new(),
            rejection: Some(response::build_rejection(0..1, errors, &OUT_OF_SEQUENCE)),
        })),
        _ => Err("the reply has no verdict".to_owned()),
    }
}

pub(in crate::arca) fn parse_rate(response: Node, day: Date) -> ParseResult<Option<(Decimal, Date)>> {
    parse_if_successful(parse_errors(response), None, || {
        Ok(response.parse_optional("cotizacionMoneda")?.map(|rate| (rate, day)))
    })
}

pub(in crate::arca) fn parse_rows<'a, 'input>(
    response: Node<'a, 'input>,
) -> ParseResult<Vec<Node<'a, 'input>>> {
    parse_if_successful(parse_errors(response), None, || {
        Ok(response::parse_rows(response.first_element_child()))
    })
}

pub(in crate::arca) fn parse_points_of_sale(response: Node) -> ParseResult<Vec<ArcaPointOfSale>> {
    response::parse_points_of_sale(parse_rows(response), ["numeroPuntoVenta", "bloqueado", "fechaBaja"])
}

pub(in crate::arca) fn parse_grant(response: Node, half_month: HalfMonth) -> ParseResult<CaeaGrant> {
    parse_if_successful(parse_errors(response), None, || {
        let mut grants = response
            .find_children("CAEAResponse")
            .chain(response.find_list_items("arrayCAEAResponse", "CAEAResponse"));
        let local = grants.find(|node| {
            (node.parse_required("periodo"), node.parse_required("orden"))
                == (Ok(half_month.period()), Ok(half_month.order()))
        });
        response::parse_grant(
            local.ok_or("the reply has no CAEA for that half-month")?,
            ["fechaDesde", "fechaHasta", "fechaTopeInforme"],
        )
    })
}

pub(in crate::arca) fn parse_unused_report(response: Node) -> ParseResult<Vec<Finding>> {
    response::parse_unused_report(&DESCRIPTOR, parse_errors(response), response.find_text("resultado"))
}

fn check_identity(node: Node, series: &Series, number: i64) -> Result<(), String> {
    let [kind, point, name] = IDENTITY;
    check_series(node, [point, kind], series)?;
    (node.parse_required::<i64>(name)? == number)
        .then_some(())
        .ok_or_else(|| "the reply is about another voucher".to_owned())
}

fn parse_errors(response: Node) -> Vec<Finding> {
    response.find_list_items("arrayErrores", "codigoDescripcion").map(parse_message).collect()
}

fn parse_observations(response: Node) -> Vec<Finding> {
    response
        .find_list_items("arrayObservaciones", "codigoDescripcion")
        .chain(response.find_children("evento"))
        .map(parse_message)
        .collect()
}

fn parse_message(node: Node) -> Finding {
    build_authority_finding(
        node.find_text("codigo").unwrap_or_default(),
        node.find_text("descripcion").unwrap_or_default(),
    )
}

fn parse_voucher(copy: Node) -> Result<Voucher, String> {
    let items = copy.find_list_items("arrayItems", "item").map(|node| {
        let (gtin, vat_id) = (
            node.parse_optional("codigoMtx")?.map(|gtin| (gtin, 1)),
            node.parse_optional("codigoCondicionIVA")?,
        );
        let details =
            response::parse_item_details(node, ["codigo", "descripcion", "codigoUnidadMedida", "cantidad"]);
        Ok(Item { gtin, vat_id, amount: parse_amount(node, "importeItem")?, ..details })
    });
    let taxes = copy.find_list_items("arrayOtrosTributos", "otroTributo").map(|tax| {
        let (base, amount) = (parse_amount(tax, "baseImponible")?, parse_amount(tax, "importe")?);
        Ok(ArcaTaxAmount {
            id: tax.parse_required("codigo")?,
            description: None,
            base,
            rate: Decimal::ZERO,
            amount,
        })
    });
    let vat_subtotals = copy
        .find_list_items("arraySubtotalesIVA", "subtotalIVA")
        .map(|subtotal| Ok((subtotal.parse_required("codigo")?, parse_amount(subtotal, "importe")?)))
        .collect::<Result<Vec<_>, String>>()?;
    let associated = copy.find_list_items("arrayComprobantesAsociados", "comprobanteAsociado");
    Ok(Voucher {
        concept: copy.parse_required("codigoConcepto")?,
        buyer_id_type: copy.parse_optional("codigoTipoDocumento")?.unwrap_or(NO_ID),
        buyer_id: copy.parse_optional("numeroDocumento")?.unwrap_or(0),
        buyer_vat_status: copy.parse_optional("condicionIVAReceptor")?.filter(|id| *id != 0),
        totals: ArcaTotals {
            net: parse_amount(copy, "importeGravado")?,
            vat: vat_subtotals.iter().fold(Decimal::ZERO, |sum, (_, amount)| sum.saturating_add(*amount)),
            exempt: parse_amount(copy, "importeExento")?,
            untaxed: parse_amount(copy, "importeNoGravado")?,
            other_taxes: parse_amount(copy, "importeOtrosTributos")?,
            total: copy.parse_required("importeTotal")?,
            vat_amounts: Vec::new(),
            tax_amounts: taxes.collect::<Result<_, String>>()?,
        },
        service_period: parse_period(copy, ["fechaServicioDesde", "fechaServicioHasta"]),
        payment_due: parse_optional_date(copy, "fechaVencimientoPago"),
        currency: copy.parse_required("codigoMoneda")?,
        exchange_rate: parse_amount(copy, "cotizacionMoneda")?,
        paid_in_currency: copy.find_text("cancelaEnMismaMonedaExtranjera") == Some("S"),
        associated: associated
            .map(|node| response::parse_reference(node, IDENTITY))
            .collect::<Result<_, String>>()?,
        associated_period: copy
            .find_child("periodoComprobantesAsociados")
            .and_then(|node| parse_period(node, ["fechaDesde", "fechaHasta"])),
        items: items.collect::<Result<_, String>>()?,
        vat_subtotals,
        ..Voucher::default()
    })
}
