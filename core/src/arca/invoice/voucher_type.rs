//! ARCA's voucher types, and what follows from each.

use crate::arca::codes;
use crate::arca::codes::{ArcaKind, ArcaService, VatStatus};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Class {
    A,
    B,
    C,
    E,
}

impl Class {
    pub(crate) fn from_statuses(issuer: VatStatus, buyer: VatStatus) -> Self {
        match issuer {
            VatStatus::Registered if buyer == VatStatus::Registered || buyer.is_monotributo() => Self::A,
            VatStatus::Registered => Self::B,
            _ => Self::C,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Regime {
    Ordinary,
    /// Class A subject to withholding (RG 5762).
    Withholding,
    /// Factura de Crédito Electrónica MiPyME.
    Fce,
}

/// The code of each family's invoice. Its debit note and its credit note follow.
const FAMILIES: [(i32, Class, Regime); 8] = [
    (1, Class::A, Regime::Ordinary),
    (6, Class::B, Regime::Ordinary),
    (11, Class::C, Regime::Ordinary),
    (19, Class::E, Regime::Ordinary),
    (51, Class::A, Regime::Withholding),
    (201, Class::A, Regime::Fce),
    (206, Class::B, Regime::Fce),
    (211, Class::C, Regime::Fce),
];
const KINDS: [ArcaKind; 3] = [ArcaKind::Invoice, ArcaKind::DebitNote, ArcaKind::CreditNote];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct VoucherType {
    pub code: i32,
    pub class: Class,
    pub regime: Regime,
    pub kind: ArcaKind,
}

impl VoucherType {
    /// Those that the library issues.
    pub fn list_all() -> impl Iterator<Item = Self> {
        FAMILIES.into_iter().flat_map(|(first, class, regime)| {
            (first..).zip(KINDS).map(move |(code, kind)| Self { code, class, regime, kind })
        })
    }

    pub fn from_code(code: i32) -> Option<Self> {
        Self::list_all().find(|voucher_type| voucher_type.code == code)
    }

    /// A class that does not have the regime gets its ordinary type.
    pub(crate) fn new(class: Class, regime: Regime, kind: ArcaKind) -> Self {
        let find = |regime| {
            Self::list_all().find(|voucher_type| {
                (voucher_type.class, voucher_type.regime, voucher_type.kind) == (class, regime, kind)
            })
        };
        find(regime).or_else(|| find(Regime::Ordinary)).expect("every class has ordinary types")
    }

    /// Such as `Factura B`.
    pub(crate) fn get_title(self) -> String {
        let kind = match self.kind {
            ArcaKind::Invoice => "Factura",
            ArcaKind::DebitNote => "Nota de débito",
            ArcaKind::CreditNote => "Nota de crédito",
        };
        format!("{kind}{} {:?}", if self.is_fce() { " MiPyME" } else { "" }, self.class)
    }

    pub(crate) fn is_note(self) -> bool {
        self.kind != ArcaKind::Invoice
    }

    pub(crate) fn is_fce(self) -> bool {
        self.regime == Regime::Fce
    }

    /// Whether it may name a voucher of that type as associated.
    pub(crate) fn may_refer_to(self, code: i32) -> bool {
        let (delivery_notes, others): (&[i32], &[i32]) = match (self.class, self.regime) {
            (Class::E, _) => (&[88, 89, 91, 993, 994], &[]),
            (_, Regime::Fce) => (&[88, 91, 990, 991, 993, 994, 995, 996, 997], &[]),
            (_, Regime::Withholding) => (&[88, 990, 991], &[54]),
            (Class::A, _) => (&[88, 990, 991], &[4, 5, 34, 39, 60, 63]),
            (Class::B, _) => (&[88, 990, 991], &[9, 10, 35, 40, 61, 64]),
            (Class::C, _) => (&[], &[15]),
        };
        let is_same_family = Self::from_code(code).is_some_and(|voucher_type| {
            (voucher_type.class, voucher_type.regime) == (self.class, self.regime)
        });
        delivery_notes.contains(&code) || self.is_note() && (is_same_family || others.contains(&code))
    }

    /// How many days before and after the day of sending it may be dated.
    pub(crate) fn get_date_window(self, concept_id: i32) -> (i64, i64) {
        match self.regime {
            Regime::Fce => (5, i64::from(!self.is_note())),
            _ if self.class == Class::E || concept_id == codes::GOODS_ID => (5, 5),
            _ => (10, 10),
        }
    }
}

/// The name of a voucher type that the library issues.
pub fn get_arca_title(code: i32) -> Option<String> {
    VoucherType::from_code(code).map(VoucherType::get_title)
}

/// The service to ask about a voucher type when none is named.
pub fn get_default_service(code: i32) -> ArcaService {
    match VoucherType::from_code(code) {
        Some(VoucherType { class: Class::E, .. }) => ArcaService::Wsfex,
        _ => ArcaService::Wsfe,
    }
}
