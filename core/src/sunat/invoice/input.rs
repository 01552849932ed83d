//! The caller's input. The library calculates everything else. It is stored as JSON, so the field names are fixed.

use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::encoding::digits::normalize_id;
use crate::encoding::json::{deserialize_optional, deserialize_scalar};
use crate::sunat::codes;
use crate::sunat::codes::{SunatFree, SunatIdType, SunatIscSystem, SunatKind, SunatPerception, SunatTax};

/// A factura, a boleta or a note. The letter of its series selects factura or boleta.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(deny_unknown_fields)]
pub struct SunatInvoice {
    /// `F` or `B` and three letters or digits; for a printed voucher, its digits.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub series: String,
    /// Whether prices, discounts and charges include IGV and ISC. They never include the bag tax.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub prices_include_tax: bool,
    /// 1 to 999 lines.
    pub lines: Vec<SunatLine>,
    /// Omit it for an anonymous customer, which is allowed only in a boleta of up to 700 soles.
    #[uniffi(default = None)]
    pub buyer: Option<SunatBuyer>,
    /// By default today in Lima.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub date: Option<Date>,
    /// An ISO code, such as `USD`; soles by default.
    #[uniffi(default = None)]
    pub currency: Option<String>,
    /// Soles for one unit of a foreign currency, for the amounts and limits that the law sets in soles.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub exchange_rate: Option<Decimal>,
    /// Whether IGV is at the rate of small restaurants and hotels.
    #[serde(default, deserialize_with = "deserialize_scalar")]
    #[uniffi(default = false)]
    pub reduced_rate: bool,
    /// A discount on the whole invoice, apportioned among its paid lines.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub discount: Option<Decimal>,
    /// A charge on the whole invoice, such as delivery, apportioned and taxed like `discount`.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub charge: Option<Decimal>,
    /// A restaurant's recargo al consumo, which is untaxed.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub service_charge: Option<Decimal>,
    /// Added to the total to round it for cash, from -1 to 1.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub rounding: Option<Decimal>,
    /// The amounts paid and invoiced in advance.
    #[serde(default)]
    #[uniffi(default = [])]
    pub advances: Vec<SunatAdvance>,
    /// For a sale on credit. Empty for a cash sale.
    #[serde(default)]
    #[uniffi(default = [])]
    pub instalments: Vec<SunatInstalment>,
    /// The part that the buyer deposits in the Banco de la Nación.
    #[uniffi(default = None)]
    pub detraction: Option<SunatDetraction>,
    /// The IGV that a perception agent collects in addition to the total.
    #[uniffi(default = None)]
    pub perception: Option<SunatPerception>,
    /// Whether the buyer, a retention agent, keeps 3 % of the total.
    #[serde(default, deserialize_with = "deserialize_scalar")]
    #[uniffi(default = false)]
    pub retention: bool,
    /// A code of catalog 51: `0200` to `0208` or `0401`. By default it is derived from the other fields.
    #[uniffi(default = None)]
    pub operation: Option<String>,
    /// Where an exported service is used, as an ISO code; for operations `0201` and `0208`.
    #[uniffi(default = None)]
    pub country_of_use: Option<String>,
    /// The buyer's order, up to 20 characters.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub purchase_order: Option<String>,
    /// Makes it a credit or debit note.
    #[uniffi(default = None)]
    pub note: Option<SunatNote>,
    /// Makes it the record of a paper voucher that was issued in a contingency.
    #[uniffi(default = None)]
    pub printed: Option<SunatPrinted>,
}

/// One line of an invoice.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(deny_unknown_fields)]
pub struct SunatLine {
    /// Up to 500 characters.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub description: String,
    /// Above zero, with up to ten decimals.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub quantity: Decimal,
    /// Up to ten decimals. For a free line, its market price.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub unit_price: Decimal,
    /// The tax category; `taxed` by default.
    #[uniffi(default = None)]
    pub tax: Option<SunatTax>,
    /// The reason, if the line is free.
    #[uniffi(default = None)]
    pub free: Option<SunatFree>,
    /// A discount on this line, on the same basis as the price.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub discount: Option<Decimal>,
    /// A charge on this line, on the same basis.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub charge: Option<Decimal>,
    /// The excise tax.
    #[uniffi(default = None)]
    pub isc: Option<SunatIsc>,
    /// Whether each unit is subject to ICBPER.
    #[serde(default, deserialize_with = "deserialize_scalar")]
    #[uniffi(default = false)]
    pub plastic_bag: bool,
    /// A code of catalog 03, such as `KGM`, or `ZZ` for a service; `NIU` by default.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub unit: Option<String>,
    /// The seller's own code, up to 30 characters.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub code: Option<String>,
    /// SUNAT's product code, of eight digits.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub product_code: Option<String>,
}

/// An identified buyer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(deny_unknown_fields)]
pub struct SunatBuyer {
    /// The identity document type. A factura needs a RUC, unless the buyer is abroad.
    pub id_type: SunatIdType,
    /// The identity document number.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub id: String,
    /// The full or legal name.
    pub name: String,
    /// Up to 200 characters.
    #[uniffi(default = None)]
    pub address: Option<String>,
}

/// A line's ISC.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(deny_unknown_fields)]
pub struct SunatIsc {
    /// Determines whether `rate`, `amount` or both are required.
    pub system: SunatIscSystem,
    /// In percent.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub rate: Option<Decimal>,
    /// For each unit.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub amount: Option<Decimal>,
}

/// An advance, which has its own voucher of the same issuer and kind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(deny_unknown_fields)]
pub struct SunatAdvance {
    /// That voucher's series.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub series: String,
    /// The number of that voucher.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub number: i64,
    /// The amount paid, tax included.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub amount: Decimal,
    /// The tax category of the lines that it paid for; `taxed` by default.
    #[uniffi(default = None)]
    pub tax: Option<SunatTax>,
}

/// One payment of a sale on credit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(deny_unknown_fields)]
pub struct SunatInstalment {
    /// After the voucher's date.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub due: Date,
    /// By default an equal share of the remainder after the other instalments.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub amount: Option<Decimal>,
}

/// A detraction, which changes no total.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(deny_unknown_fields)]
pub struct SunatDetraction {
    /// The good or service, in catalog 54.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub code: i32,
    /// In percent.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub rate: Decimal,
    /// The issuer's account in the Banco de la Nación.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub account: String,
    /// In soles; by default the rate of the total, rounded to whole soles.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub amount: Option<Decimal>,
    /// A code of catalog 59; by default 1, a deposit.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub payment_means: Option<i32>,
}

/// The voucher that a note modifies, and the reason.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(deny_unknown_fields)]
pub struct SunatNote {
    /// `credit_note` or `debit_note`.
    pub kind: SunatKind,
    /// A code of catalog 09 for a credit note, or of catalog 10 for a debit note.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub reason: i32,
    /// The reason as text, up to 500 characters.
    pub description: String,
    /// The series of the factura or boleta that it modifies.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub series: String,
    /// The number of that voucher.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub number: i64,
    /// Its date, which decides the rate of IGV when the journal does not hold it.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub date: Option<Date>,
}

/// A paper voucher from an authorized printer. The invoice gives its series and its date.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(deny_unknown_fields)]
pub struct SunatPrinted {
    /// `factura` or `boleta`; for a note, the one that it modifies.
    pub kind: SunatKind,
    /// The number printed on it.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub number: i64,
}

/// An invoice under its key, for `issue_many`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(deny_unknown_fields)]
pub struct SunatSale {
    /// The idempotency key.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub key: String,
    /// The invoice to issue.
    pub invoice: SunatInvoice,
}

impl SunatInvoice {
    /// Normalizes the invoice, so that `50.00` and `50` have the same content hash.
    pub(in crate::sunat) fn into_canonical(mut self) -> Self {
        let normalize_amount =
            |amount: &mut Option<Decimal>| *amount = amount.map(|amount| amount.normalize());
        let drop_zero = |amount: &mut Option<Decimal>| {
            *amount = amount.map(|value| value.normalize()).filter(|value| !value.is_zero());
        };
        let normalize_code = |text: &mut String| *text = text.trim().to_ascii_uppercase();
        let normalize_series = |text: &mut String| *text = codes::normalize_series(text);
        for line in &mut self.lines {
            (line.quantity, line.unit_price) = (line.quantity.normalize(), line.unit_price.normalize());
            [&mut line.discount, &mut line.charge].into_iter().for_each(drop_zero);
            line.isc.iter_mut().flat_map(|isc| [&mut isc.rate, &mut isc.amount]).for_each(normalize_amount);
            line.tax.take_if(|tax| *tax == SunatTax::Taxed);
            line.unit.iter_mut().for_each(normalize_code);
            line.unit.take_if(|unit| unit == "NIU");
        }
        for advance in &mut self.advances {
            normalize_series(&mut advance.series);
            advance.amount = advance.amount.normalize();
            advance.tax.take_if(|tax| *tax == SunatTax::Taxed);
        }
        if let Some(detraction) = &mut self.detraction {
            detraction.rate = detraction.rate.normalize();
            normalize_amount(&mut detraction.amount);
        }
        if let Some(buyer) = &mut self.buyer {
            let is_number = matches!(buyer.id_type, SunatIdType::Ruc | SunatIdType::Dni);
            buyer.id = if is_number { normalize_id(&buyer.id) } else { buyer.id.trim().to_owned() };
        }
        normalize_series(&mut self.series);
        self.note.iter_mut().for_each(|note| normalize_series(&mut note.series));
        self.instalments.iter_mut().for_each(|instalment| normalize_amount(&mut instalment.amount));
        [&mut self.discount, &mut self.charge, &mut self.service_charge, &mut self.rounding]
            .into_iter()
            .for_each(drop_zero);
        normalize_amount(&mut self.exchange_rate);
        self.currency.iter_mut().chain(&mut self.country_of_use).for_each(normalize_code);
        self.currency.take_if(|currency| currency == codes::SOLES);
        self.exchange_rate.take_if(|rate| self.currency.is_none() && *rate == Decimal::ONE);
        self
    }

    pub(in crate::sunat) fn kind(&self) -> SunatKind {
        self.note.as_ref().map_or_else(|| self.base_kind(), |note| note.kind)
    }

    /// Factura or boleta: the kind of this invoice or, for a note, of its original.
    pub(in crate::sunat) fn base_kind(&self) -> SunatKind {
        let printed = self.printed.as_ref().map(|printed| printed.kind);
        printed.or_else(|| SunatKind::from_series(&self.series)).unwrap_or(SunatKind::Factura)
    }

    pub(in crate::sunat) fn currency(&self) -> &str {
        self.currency.as_deref().unwrap_or(codes::SOLES)
    }

    /// Returns the code of catalog 51.
    pub(in crate::sunat) fn operation(&self) -> &str {
        match (&self.operation, &self.detraction) {
            (Some(operation), _) => operation,
            (_, Some(SunatDetraction { code: 28, .. })) => "1003",
            (_, Some(_)) => "1001",
            _ if self.perception.is_some() => "2001",
            _ if self.has_tax(SunatTax::Export) => "0200",
            _ => "0101",
        }
    }

    pub(in crate::sunat) fn has_tax(&self, tax: SunatTax) -> bool {
        self.lines.iter().any(|line| line.tax() == tax)
    }

    pub(in crate::sunat) fn is_note_for(&self, kind: SunatKind, reason: i32) -> bool {
        self.note.as_ref().is_some_and(|note| (note.kind, note.reason) == (kind, reason))
    }

    /// Whether it is the credit note that changes the instalments of a factura.
    pub(in crate::sunat) fn is_rescheduling(&self) -> bool {
        self.is_note_for(SunatKind::CreditNote, 13)
    }
}

impl SunatLine {
    pub(in crate::sunat) fn tax(&self) -> SunatTax {
        self.tax.unwrap_or(SunatTax::Taxed)
    }
}
