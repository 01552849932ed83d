//! The stored payload: an invoice's calculated voucher, without its number or date.

use jiff::civil::{Date, DateTime};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::input::{ArcaInvoice, ArcaOptional, ArcaPeriod, ArcaReference};
use super::items::{Item, build_items};
use super::regimes::{ArcaExport, ArcaFce};
use super::seller::Seller;
use super::totals::ArcaTotals;
use super::voucher_type::VoucherType;
use crate::arca::codes;
use crate::arca::codes::{ArcaIdType, ArcaService};

/// A journal's payload, and also the form into which a queried voucher is read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Voucher {
    /// Absent in ARCA's copy.
    pub seller: Option<Seller>,
    pub voucher_type: i32,
    pub concept: i32,
    pub buyer_id_type: i32,
    pub buyer_id: i64,
    pub buyer_vat_status: Option<i32>,
    pub totals: ArcaTotals,
    pub service_period: Option<ArcaPeriod>,
    /// For services, none stands for the voucher's date.
    pub payment_due: Option<Date>,
    pub currency: String,
    pub exchange_rate: Decimal,
    pub paid_in_currency: bool,
    pub associated: Vec<ArcaReference>,
    pub associated_period: Option<ArcaPeriod>,
    pub optionals: Vec<ArcaOptional>,
    /// For the services that take them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<Item>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub export: Option<ArcaExport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fce: Option<ArcaFce>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caea: Option<Caea>,
    /// In WSMTXCA's copy, which has no `totals.vat_amounts`: the VAT by id of its rate.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub vat_subtotals: Vec<(i32, Decimal)>,
    /// In ARCA's copy: the first and last number of several vouchers that were authorized with one total.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub number_range: Option<(i64, i64)>,
}

/// The code, granted in advance, under which a voucher was issued.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Caea {
    pub code: String,
    pub until: Date,
    /// In Argentine time.
    pub issued_at: DateTime,
}

impl Voucher {
    /// The invoice must have passed validation.
    pub fn new(seller: &Seller, invoice: &ArcaInvoice, totals: ArcaTotals) -> Self {
        let voucher_type = seller.select_voucher_type(invoice);
        let foreign = invoice
            .export
            .as_ref()
            .and_then(|export| Some((ArcaIdType::Cuit, export.country_cuit.as_ref()?)));
        let buyer = invoice.buyer.as_ref().map(|buyer| (buyer.id_type, &buyer.id)).or(foreign);
        let currency = codes::find_currency(invoice.currency.as_deref().unwrap_or(codes::PESOS));
        Self {
            seller: Some(seller.clone()),
            voucher_type: voucher_type.code,
            concept: invoice.concept().id(invoice.export.is_some()),
            buyer_id_type: buyer.map_or(codes::NO_ID, |(id_type, _)| id_type.id()),
            buyer_id: buyer.and_then(|(_, id)| id.parse().ok()).unwrap_or(0),
            buyer_vat_status: invoice.export.is_none().then(|| invoice.get_buyer_status().id()),
            totals,
            service_period: invoice.service_period.clone(),
            payment_due: invoice.payment_due,
            currency: currency.expect("the currency was validated").1.to_owned(),
            exchange_rate: invoice.exchange_rate.unwrap_or(Decimal::ONE),
            paid_in_currency: invoice.paid_in_currency,
            associated: invoice.associated.clone(),
            associated_period: invoice.associated_period.clone(),
            optionals: invoice.optionals.clone(),
            items: if invoice.service() == ArcaService::Wsfe {
                Vec::new()
            } else {
                build_items(invoice, voucher_type.class)
            },
            export: invoice.export.clone(),
            fce: invoice.fce.clone(),
            ..Self::default()
        }
    }

    /// Parses a payload that `Voucher` serialized. The journal has verified its hash.
    pub fn parse_payload(payload: &str) -> Self {
        serde_json::from_str(payload).expect("a stored payload is a voucher")
    }

    /// Never before `date`, which may be later than the day of the sale.
    pub fn get_payment_due(&self, date: Date) -> Option<Date> {
        let never = self.get_voucher_type().is_note() && (self.fce.is_some() || self.export.is_some());
        let default = (self.concept != codes::GOODS_ID && !never).then_some(date);
        self.payment_due.map(|due| due.max(date)).or(default)
    }

    /// How many days after its date ARCA accepts it.
    pub fn get_window_days(&self) -> i64 {
        self.get_voucher_type().get_date_window(self.concept).0
    }

    /// Whether ARCA requires exactly its own rate for the voucher's date (10038, 1604, 2053).
    pub fn needs_official_rate(&self) -> bool {
        let is_service_export =
            self.export.is_some() && self.concept != codes::GOODS_ID && !self.get_voucher_type().is_note();
        self.get_same_currency_flag().is_some() && (self.paid_in_currency || is_service_export)
    }

    /// The id by which a search finds its buyer.
    pub fn get_buyer_reference(&self) -> Option<String> {
        let foreign = self.export.as_ref().and_then(|export| export.customer_tax_id.clone());
        foreign.or((self.buyer_id != 0).then(|| self.buyer_id.to_string()))
    }

    /// The type of a locally issued voucher. Panics for ARCA's copy, which has no type.
    pub fn get_voucher_type(&self) -> VoucherType {
        VoucherType::from_code(self.voucher_type).expect("voucher_type is one that the library issues")
    }

    /// Whether it is paid in its foreign currency, as `S` or `N`. Nothing for pesos.
    pub fn get_same_currency_flag(&self) -> Option<&'static str> {
        let is_foreign = codes::find_currency(&self.currency).is_some_and(|(iso, _)| iso != codes::PESOS);
        is_foreign.then_some(if self.paid_in_currency { "S" } else { "N" })
    }

    /// Whether an FCE note annuls, as `S` or `N`.
    pub fn get_annulment_flag(&self) -> Option<&'static str> {
        self.fce
            .as_ref()
            .filter(|_| self.get_voucher_type().is_note())
            .map(|fce| if fce.annuls { "S" } else { "N" })
    }

    /// The issuer's CUIT, by which an FCE note names its invoice.
    pub fn get_reference_cuit(&self, reference: &ArcaReference) -> Option<&str> {
        let is_fce = VoucherType::from_code(reference.voucher_type).is_some_and(VoucherType::is_fce);
        self.seller.as_ref().filter(|_| is_fce).map(|seller| seller.tax_id.as_str())
    }

    /// Whether `copy`, which ARCA holds with `date`, is this voucher.
    ///
    /// A false mismatch would issue the sale twice. The comparison therefore ignores free text, which ARCA
    /// alters, the order of lists, and any part that `copy` omits.
    pub fn matches_remote(&self, copy: &Self, date: Date) -> bool {
        fn is_absent_or_equal<T: PartialEq>(local: Option<T>, remote: Option<T>) -> bool {
            remote.is_none() || remote == local
        }
        fn sorted<T, K: Ord>(items: &[T], key: impl Fn(&T) -> K) -> Option<Vec<K>> {
            let mut keys: Vec<_> = items.iter().map(key).collect();
            keys.sort();
            Some(keys).filter(|keys| !keys.is_empty())
        }
        let get_required_fields = |voucher: &Self| {
            let ArcaTotals { net, vat, exempt, untaxed, other_taxes, total, .. } = voucher.totals;
            let amounts = [net, vat, exempt, untaxed, other_taxes, total, voucher.exchange_rate];
            (voucher.concept, voucher.buyer_id_type, voucher.buyer_id, voucher.currency.clone(), amounts)
        };
        let vat = |voucher: &Self| sorted(&voucher.totals.vat_amounts, Clone::clone);
        let taxes = |voucher: &Self| sorted(&voucher.totals.tax_amounts, |tax| (tax.id, tax.amount));
        let notes = |voucher: &Self| {
            sorted(&voucher.associated, |reference| {
                (reference.voucher_type, reference.point_of_sale, reference.number)
            })
        };
        let items = |voucher: &Self| {
            let gtin = |item: &Item| item.gtin.as_ref().and_then(|(gtin, _)| gtin.parse::<u64>().ok());
            let is_export = voucher.export.is_some();
            sorted(&voucher.items, |item| (item.amount, item.vat_id, gtin(item).filter(|_| !is_export)))
        };
        let country = |voucher: &Self| voucher.export.as_ref().map(|export| export.country);
        let customer = |voucher: &Self| {
            let id = voucher.export.as_ref()?.customer_tax_id.as_ref()?;
            id.is_ascii().then(|| id.replace(|c: char| !c.is_alphanumeric(), "").to_uppercase())
        };
        get_required_fields(self) == get_required_fields(copy)
            && is_absent_or_equal(items(self), items(copy))
            && country(self) == country(copy)
            && (customer(self).is_none() || is_absent_or_equal(customer(self), customer(copy)))
            && is_absent_or_equal(self.buyer_vat_status, copy.buyer_vat_status)
            && is_absent_or_equal(vat(self), vat(copy))
            && is_absent_or_equal(taxes(self), taxes(copy))
            && is_absent_or_equal(notes(self), notes(copy))
            && is_absent_or_equal(self.service_period.as_ref(), copy.service_period.as_ref())
            && is_absent_or_equal(self.associated_period.as_ref(), copy.associated_period.as_ref())
            && (self.get_payment_due(date).is_none()
                || is_absent_or_equal(self.get_payment_due(date), copy.payment_due))
    }
}
