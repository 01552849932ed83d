//! The properties of a voucher type id.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    /// Includes "A subject to withholding", types 51 to 54.
    A,
    B,
    C,
    UsedGoods,
}

#[derive(Clone, Copy)]
pub(super) struct VoucherType {
    id: i32,
    pub class: Class,
}

impl VoucherType {
    pub fn from_id(id: i32) -> Option<Self> {
        let class = match id {
            1..=5 | 34 | 39 | 60 | 63 | 51..=54 | 201..=203 => Class::A,
            6..=10 | 35 | 40 | 61 | 64 | 206..=208 => Class::B,
            11..=13 | 15 | 211..=213 => Class::C,
            49 => Class::UsedGoods,
            _ => return None,
        };
        Some(Self { id, class })
    }

    /// Whether WSMTXCA accepts this type.
    pub fn has_items(self) -> bool {
        matches!(self.id, 1..=3 | 6..=8 | 51..=53 | 201..=203 | 206..=208)
    }

    /// An electronic credit invoice for small firms, or one of its notes.
    pub fn is_fce(self) -> bool {
        self.id > 200
    }

    pub fn is_credit_note(self) -> bool {
        matches!(self.id, 3 | 8 | 13 | 53 | 203 | 208 | 213)
    }

    pub fn is_note(self) -> bool {
        self.is_credit_note() || matches!(self.id, 2 | 7 | 12 | 52 | 202 | 207 | 212)
    }

    /// Whether the receiver may have this `CondicionIVAReceptorId`.
    pub fn allows_vat_condition(self, condition: i32) -> bool {
        let allows_class_a = matches!(condition, 1 | 6 | 13 | 16);
        let allows_class_b = matches!(condition, 4 | 5 | 7..=10 | 15);
        match self.class {
            Class::A => allows_class_a,
            Class::B => allows_class_b,
            Class::C => allows_class_a || allows_class_b,
            Class::UsedGoods => condition == 5,
        }
    }

    /// Whether a note of this type may refer to a voucher of type `other`.
    pub fn may_amend(self, other: i32) -> bool {
        let family = |kind: Self| (kind.class, kind.is_fce(), matches!(kind.id, 51..=54));
        let delivery_note = matches!(other, 88 | 991) && (self.class != Class::C || self.is_fce());
        delivery_note || Self::from_id(other).is_some_and(|other| family(other) == family(self))
    }
}
