//! Parsers shared by the replies of the invoicing services.

use jiff::civil::Date;
use roxmltree::Node;
use rust_decimal::Decimal;

use super::caea_grant::CaeaGrant;
use super::input::{ArcaPeriod, ArcaReference};
use super::items::{Item, Price};
use super::payload::{Caea, Voucher};
use super::query_results::{ArcaPointOfSale, ArcaTableRow};
use crate::arca::codes;
use crate::arca::soap::{ParseResult, ServiceDescriptor};
use crate::encoding::json::to_json;
use crate::encoding::xml::NodeExt;
use crate::journal::Series;
use crate::journal::sequence::{Authorization, AuthorizedVoucher, NumberedDocument, Rejection};
use crate::model::finding::{Finding, finding};

/// Calls `read` if `errors` is empty. Returns the value in `no_such_data` if every error has its code.
pub(crate) fn parse_if_successful<T>(
    errors: Vec<Finding>,
    no_such_data: Option<(&str, T)>,
    read: impl FnOnce() -> Result<T, String>,
) -> ParseResult<T> {
    // Check the errors first: a result that accompanies an error may be filled with zeros.
    match no_such_data {
        _ if errors.is_empty() => read().map(Ok),
        Some((code, empty)) if errors.iter().all(|error| error.code == code) => Ok(Ok(empty)),
        _ => Ok(Err(errors)),
    }
}

/// Fails unless the reply names this point of sale and type.
pub(crate) fn check_series(node: Node, [point, kind]: [&str; 2], series: &Series) -> Result<(), String> {
    let is_match = node.parse_required::<i32>(point)?.to_string() == series.name
        && node.parse_required::<i32>(kind)? == series.voucher_type;
    is_match.then_some(()).ok_or_else(|| "the reply is about another series".to_owned())
}

pub(crate) fn parse_last_number(node: Node, name: &str) -> Result<i64, String> {
    let number = node.parse_required(name)?;
    (number == 0 || codes::NUMBERS.contains(&number))
        .then_some(number)
        .ok_or(format!("{name} {number} is not a voucher number"))
}

pub(crate) fn parse_authorization_code(node: Node, name: &str) -> Result<String, String> {
    let code: String = node.parse_required(name)?;
    if codes::is_authorization_code(&code) {
        Ok(code)
    } else {
        Err(format!("{name} {code:.20} does not have 14 digits"))
    }
}

pub(crate) fn parse_authorization(
    node: Node,
    [name, expires]: [&str; 2],
    remarks: Vec<Finding>,
) -> Result<Authorization, String> {
    Ok(Authorization {
        code: parse_authorization_code(node, name)?,
        expires: parse_required_date(node, expires)?,
        findings: to_warnings(remarks),
    })
}

/// Parses the acceptance of a CAEA voucher, and checks that it echoes the CAEA in `sent`.
pub(crate) fn parse_reported_authorization(
    node: Node,
    name: &str,
    sent: &NumberedDocument,
    remarks: Vec<Finding>,
) -> Result<Authorization, String> {
    let echoed = parse_authorization_code(node, name)?;
    let caea = Voucher::parse_payload(&sent.content.payload).caea.filter(|caea| caea.code == echoed);
    let caea = caea.ok_or("the reply is about another CAEA")?;
    Ok(Authorization { code: caea.code, expires: caea.until, findings: to_warnings(remarks) })
}

fn to_warnings(findings: Vec<Finding>) -> Vec<Finding> {
    findings.into_iter().map(Finding::into_warning).collect()
}

/// Builds the rejection of the documents at `indexes` in a request.
pub(crate) fn build_rejection(
    indexes: std::ops::Range<usize>,
    mut findings: Vec<Finding>,
    sequence: &[&str],
) -> Rejection {
    if findings.is_empty() {
        findings.push(finding!(
            "refused",
            "",
            "ARCA refused it with no reason",
            "ARCA lo rechazó sin indicar el motivo"
        ));
    }
    // After a sequence error the other findings are unreliable: an earlier request may have authorized this
    // voucher.
    if findings.iter().any(|finding| sequence.contains(&finding.code.as_str())) {
        return Rejection::OutOfSequence { findings };
    }
    Rejection::Content { indexes, findings }
}

/// An absent amount is zero. Some are typed as doubles, and may come with an exponent.
pub(crate) fn parse_amount(node: Node, name: &str) -> Result<Decimal, String> {
    let parse = |text: &str| text.parse().or_else(|_| Decimal::from_scientific(text));
    node.find_text(name)
        .map_or(Ok(Decimal::ZERO), parse)
        .map_err(|_| format!("{name} is not a decimal number"))
}

/// A date that may be absent, or the text `NULL`. An XML date may have a zone after it.
pub(crate) fn parse_optional_date(node: Node, name: &str) -> Option<Date> {
    node.find_text(name).and_then(|text| text[..text.floor_char_boundary(10)].parse().ok())
}

pub(crate) fn parse_rows<'a, 'input>(list: Option<Node<'a, 'input>>) -> Vec<Node<'a, 'input>> {
    list.iter().flat_map(Node::children).filter(|row| row.first_element_child().is_some()).collect()
}

pub(crate) fn parse_points_of_sale(
    rows: ParseResult<Vec<Node>>,
    [number, blocked, closed]: [&str; 3],
) -> ParseResult<Vec<ArcaPointOfSale>> {
    let point = |row: Node| {
        Ok(ArcaPointOfSale {
            number: row.parse_required(number)?,
            kind: row.find_text("EmisionTipo").map(str::to_owned),
            blocked: row.find_text(blocked) == Some("S"),
            closed_on: parse_optional_date(row, closed),
        })
    };
    match rows? {
        Ok(rows) => rows.into_iter().map(point).collect::<Result<_, String>>().map(Ok),
        Err(errors) => Ok(Err(errors)),
    }
}

pub(crate) fn parse_grant(node: Node, [from, until, deadline]: [&str; 3]) -> Result<CaeaGrant, String> {
    let (from, until, deadline) = (
        parse_required_date(node, from)?,
        parse_required_date(node, until)?,
        parse_required_date(node, deadline)?,
    );
    Ok(CaeaGrant { code: parse_authorization_code(node, "CAEA")?, from, until, deadline })
}

/// Parses the reply to an unused-CAEA report. Returns ARCA's reasons if it rejected the report.
pub(crate) fn parse_unused_report(
    descriptor: &ServiceDescriptor,
    errors: Vec<Finding>,
    result: Option<&str>,
) -> ParseResult<Vec<Finding>> {
    match result {
        _ if errors.iter().any(|error| descriptor.is_infrastructure_error(error)) => Ok(Err(errors)),
        Some("A") => Ok(Ok(Vec::new())),
        _ if errors.is_empty() => Err("the reply has neither a result nor errors".to_owned()),
        _ => Ok(Ok(errors)),
    }
}

pub(crate) fn parse_required_date(node: Node, name: &str) -> Result<Date, String> {
    parse_optional_date(node, name).ok_or_else(|| format!("no {name} in the reply"))
}

pub(crate) fn parse_period(node: Node, [start, end]: [&str; 2]) -> Option<ArcaPeriod> {
    Some(ArcaPeriod { start: parse_optional_date(node, start)?, end: parse_optional_date(node, end)? })
}

pub(crate) fn parse_reference(node: Node, [kind, point, number]: [&str; 3]) -> Result<ArcaReference, String> {
    let (voucher_type, point_of_sale, number) =
        (node.parse_required(kind)?, node.parse_required(point)?, node.parse_required(number)?);
    Ok(ArcaReference { voucher_type, point_of_sale, number, date: None })
}

/// Builds ARCA's copy of a voucher. `is_caea` is true if its code is a CAEA.
/// Parses the parts of a queried item that are not compared, from the elements with its code, description,
/// unit and quantity. A malformed one is left out.
pub(crate) fn parse_item_details(node: Node, [code, description, unit, quantity]: [&'static str; 4]) -> Item {
    let quantity = node.parse_required(quantity).ok();
    Item {
        code: node.find_text(code).map(str::to_owned),
        description: node.find_text(description).unwrap_or_default().to_owned(),
        unit: node.parse_required(unit).unwrap_or_default(),
        price: quantity.map(|quantity| Price {
            quantity,
            unit_price: Decimal::ZERO,
            discount: Decimal::ZERO,
        }),
        ..Item::default()
    }
}

pub(crate) fn build_authorized_voucher(
    number: i64,
    date: Date,
    copy: Voucher,
    authorization: Authorization,
    is_caea: bool,
) -> AuthorizedVoucher {
    let caea = is_caea.then(|| Caea {
        code: authorization.code.clone(),
        until: authorization.expires,
        ..Caea::default()
    });
    AuthorizedVoucher { number, date, payload: to_json(&Voucher { caea, ..copy }), authorization }
}

/// Every table's row starts with an id and a description, under table-specific element names.
pub(crate) fn parse_table_row(row: Node) -> ArcaTableRow {
    let mut cells = row.children().filter(Node::is_element);
    let [id, description] =
        [(); 2].map(|()| cells.next().map(NodeExt::get_text).unwrap_or_default().to_owned());
    let find_date = |ending: &str| {
        let mut names = cells.clone().map(|cell| cell.tag_name().name());
        parse_optional_date(row, names.find(|name| name.to_lowercase().ends_with(ending))?)
    };
    ArcaTableRow { id, description, valid_from: find_date("desde"), valid_until: find_date("hasta") }
}
