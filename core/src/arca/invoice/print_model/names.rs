//! The printed labels of ARCA's codes.

use crate::arca::codes::{ArcaIdType, ArcaKind, VatStatus};
use crate::arca::invoice::totals::ArcaTaxAmount;
use crate::arca::invoice::voucher_type::{Class, Regime, VoucherType};

pub(crate) fn get_title(VoucherType { kind, regime, .. }: VoucherType) -> &'static str {
    match (kind, regime) {
        (ArcaKind::Invoice, Regime::Fce) => "FACTURA DE CRÉDITO ELECTRÓNICA MiPyMEs (FCE)",
        (ArcaKind::DebitNote, Regime::Fce) => "NOTA DE DÉBITO ELECTRÓNICA MiPyMEs (FCE)",
        (ArcaKind::CreditNote, Regime::Fce) => "NOTA DE CRÉDITO ELECTRÓNICA MiPyMEs (FCE)",
        (ArcaKind::Invoice, _) => "FACTURA",
        (ArcaKind::DebitNote, _) => "NOTA DE DÉBITO",
        (ArcaKind::CreditNote, _) => "NOTA DE CRÉDITO",
    }
}

pub(crate) fn get_letter(class: Class) -> &'static str {
    match class {
        Class::A => "A",
        Class::B => "B",
        Class::C => "C",
        Class::E => "E",
    }
}

pub(crate) fn get_vat_status_label(status: VatStatus) -> &'static str {
    match status {
        VatStatus::Registered => "IVA Responsable Inscripto",
        VatStatus::Monotributo => "Responsable Monotributo",
        VatStatus::Exempt => "IVA Exento",
        VatStatus::FinalConsumer => "A CONSUMIDOR FINAL",
        VatStatus::Uncategorized => "Sujeto No Categorizado",
        VatStatus::ForeignSupplier => "Proveedor del Exterior",
        VatStatus::ForeignCustomer => "Cliente del Exterior",
        VatStatus::Released => "IVA Liberado - Ley 19.640",
        VatStatus::SocialMonotributo => "Monotributista Social",
        VatStatus::NotReached => "IVA No Alcanzado",
        VatStatus::PromotedWorker => "Monotributo Trabajador Independiente Promovido",
    }
}

pub(crate) fn get_id_type_label(id_type: ArcaIdType) -> &'static str {
    match id_type {
        ArcaIdType::Cuit => "CUIT",
        ArcaIdType::Cuil => "CUIL",
        ArcaIdType::Cdi => "CDI",
        ArcaIdType::Dni => "DNI",
        ArcaIdType::Passport => "Pasaporte",
        ArcaIdType::ForeignId => "CI extranjera",
    }
}

pub(crate) fn get_tax_label(tax: &ArcaTaxAmount) -> &str {
    tax.description.as_deref().unwrap_or(match tax.id {
        1 => "Impuestos nacionales",
        2 => "Impuestos provinciales",
        3 => "Tributos municipales",
        4 => "Impuestos internos",
        5 => "Ingresos Brutos",
        6 => "Percepción de IVA",
        7 => "Percepción de Ingresos Brutos",
        8 => "Percepciones municipales",
        9 => "Otras percepciones",
        13 => "Percepción de IVA a no categorizado",
        _ => "Otros tributos",
    })
}

#[rustfmt::skip]
const UNITS: [(i32, &str); 44] = [
    (1, "kg"), (2, "m"), (3, "m²"), (4, "m³"), (5, "L"), (6, "MWh"), (8, "pares"), (9, "docenas"), (10, "quilates"),
    (11, "millares"), (14, "g"), (15, "mm"), (16, "mm³"), (17, "km"), (18, "hL"), (20, "cm"), (25, "juegos"),
    (27, "cm³"), (29, "t"), (30, "dam³"), (31, "hm³"), (32, "km³"), (33, "µg"), (34, "ng"), (35, "pg"), (41, "mg"),
    (47, "mL"), (48, "Ci"), (49, "mCi"), (50, "µCi"), (51, "uiacthor"), (52, "muiacthor"), (53, "kg base"),
    (54, "gruesas"), (61, "kg bruto"), (62, "uiactant"), (63, "muiactant"), (64, "uiactig"), (65, "muiactig"),
    (66, "kg activo"), (67, "g activo"), (68, "g base"), (96, "packs"), (98, "otras u."),
];

pub(crate) fn get_unit_label(id: i32) -> Option<&'static str> {
    UNITS.iter().find(|(known, _)| *known == id).map(|(_, name)| *name)
}

/// As WSFEXv1 listed it in July 2021. A later one is shown by its code.
pub(crate) fn get_destination_name(code: i32) -> String {
    let start = format!("{code} ");
    let name = include_str!("destinations.txt").lines().find_map(|line| line.strip_prefix(&start));
    name.map_or_else(|| format!("Código {code}"), str::to_owned)
}
