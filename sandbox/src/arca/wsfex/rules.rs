//! Validates an export voucher's content. A reply holds one error, so validation stops at the first.

use jiff::civil::Date;
use rust_decimal::Decimal;

use crate::arca::arithmetic::{exceeds_tolerance, is_near_official_rate, is_valid_amount, is_valid_rate};
use crate::arca::calendar::{is_within, parse_date};
use crate::arca::endpoint::RequestContext;
use crate::arca::notice::Notice;
use crate::arca::record::XmlRecord;
use crate::arca::store::Series;
use crate::arca::tables;

const INVOICE: i32 = 19;
const GOODS: i32 = 1;
const SERVICES: i32 = 2;
/// A field, its maximum length, and the code for exceeding it.
const MAX_LENGTHS: [(&str, usize, i32); 5] = [
    ("Incoterms_Ds", 20, 1642),
    ("Cliente", 200, 1651),
    ("Domicilio_cliente", 300, 1661),
    ("Obs", 1000, 1665),
    ("Obs_comerciales", 4000, 1665),
];

type CheckResult = Result<(), Notice>;

/// Returns the voucher's date, by default today.
pub(super) fn check_date(record: &XmlRecord, today: Date) -> Result<Date, Notice> {
    let is_service = record.parse_or_default::<i32>("Tipo_expo") == SERVICES;
    let allowed =
        |date: &Date| is_within(*date, today, 5, 5) && !(is_service && date.first_of_month() > today);
    let date = record.get_non_empty_text("Fecha_cbte").map_or(Some(today), parse_date).filter(allowed);
    date.ok_or_else(|| Notice::new(1500, "Fecha_cbte va de N-5 a N+5, y en servicios no pasa del mes."))
}

pub(super) fn validate_export(
    context: &RequestContext,
    series: Series,
    record: &XmlRecord,
    date: Date,
) -> CheckResult {
    let validator = ExportValidator {
        context,
        record,
        is_invoice: series.voucher_type == INVOICE,
        kind: record.parse_or_default("Tipo_expo"),
    };
    Notice::require(tables::EXPORT_KINDS.contains(validator.kind), 1540, "Tipo_expo debe ser 1, 2 o 4.")?;
    validator.check_permits()?;
    validator.check_customer()?;
    validator.check_currency(date)?;
    validator.check_terms(date)?;
    validator.check_associated()?;
    validator.check_items()
}

struct ExportValidator<'a> {
    context: &'a RequestContext<'a>,
    record: &'a XmlRecord,
    is_invoice: bool,
    kind: i32,
}

impl ExportValidator<'_> {
    fn ships_goods(&self) -> bool {
        self.is_invoice && self.kind == GOODS
    }

    fn check_permits(&self) -> CheckResult {
        let (flag, permits) = (self.record.get_text("Permiso_existente"), self.record.get_list("Permisos"));
        let is_flag_valid =
            if self.ships_goods() { matches!(flag, Some("S" | "N")) } else { flag == Some("") };
        Notice::require(
            is_flag_valid,
            1550,
            "Permiso_existente es S o N en una factura de bienes, y vacio en otro caso.",
        )?;
        Notice::require(self.kind == GOODS || permits.is_empty(), 1736, "Solo los bienes llevan Permisos.")?;
        let matches_flag = !self.ships_goods() || permits.is_empty() == (flag == Some("N"));
        Notice::require(matches_flag, 1720, "Permisos se informa si y solo si Permiso_existente es S.")?;
        let well_formed = permits.iter().all(|permit| permit.count_chars("Id_permiso") == 16);
        Notice::require(well_formed, 1740, "Id_permiso debe tener 16 caracteres.")
    }

    fn check_customer(&self) -> CheckResult {
        let record = self.record;
        // The tables of countries are samples, so only the format of these two fields is checked.
        Notice::require(
            (101..=999).contains(&record.parse_or_default::<i32>("Dst_cmp")),
            1560,
            "Dst_cmp no es un pais.",
        )?;
        let cuit: i64 = record.parse_or_default("Cuit_pais_cliente");
        Notice::require(
            cuit == 0 || record.count_chars("Cuit_pais_cliente") == 11,
            1570,
            "Cuit_pais_cliente no es valida.",
        )?;
        let identified = cuit != 0 || record.get_non_empty_text("Id_impositivo").is_some();
        Notice::require(identified, 1580, "Debe informar Cuit_pais_cliente o Id_impositivo.")?;
        Notice::require(record.count_chars("Cliente") > 0, 1650, "Cliente es obligatorio.")?;
        Notice::require(
            record.count_chars("Domicilio_cliente") > 0,
            1660,
            "Domicilio_cliente es obligatorio.",
        )?;
        MAX_LENGTHS.iter().try_for_each(|&(name, limit, code)| {
            Notice::require(
                record.count_chars(name) <= limit,
                code,
                &format!("{name} admite {limit} caracteres."),
            )
        })
    }

    fn check_currency(&self, date: Date) -> CheckResult {
        let (registry, today) = (&self.context.registry, self.context.today);
        let (currency, flag) =
            (self.record.get_text("Moneda_Id").unwrap_or_default(), self.record.get_text("CanMisMonExt"));
        Notice::require(tables::CURRENCIES.contains(currency), 1590, "Moneda_Id no es una moneda valida.")?;
        Notice::require(matches!(flag, None | Some("S" | "N")), 1603, "CanMisMonExt debe ser S o N.")?;
        let allows_flag = self.is_invoice && currency != "PES";
        Notice::require(
            allows_flag || flag.is_none(),
            1605,
            "CanMisMonExt es para facturas en moneda extranjera.",
        )?;
        let Some(rate) = self.record.parse_field::<Decimal>("Moneda_ctz") else {
            let known = flag == Some("S") && registry.get_rate(currency, date, today).is_some();
            return Notice::require(known, 1602, "Moneda_ctz es obligatorio salvo que CanMisMonExt sea S.");
        };
        Notice::require(
            is_valid_rate(&rate),
            1600,
            "Moneda_ctz debe ser mayor a 0, con 4 enteros y 6 decimales.",
        )?;
        Notice::require(currency != "PES" || rate == Decimal::ONE, 1601, "Con PES, Moneda_ctz debe ser 1.")?;
        let Some(official) = registry.get_enforced_rate(currency, date, today) else { return Ok(()) };
        let must_match = self.is_invoice && self.kind == SERVICES;
        Notice::require(!must_match || rate == official, 2053, "Cotizacion informada no valida.")?;
        Notice::require(flag != Some("S") || rate == official, 1604, "Moneda_ctz debe ser la oficial.")?;
        Notice::require(
            is_near_official_rate(rate, official),
            1667,
            "Moneda_ctz va del 2% al 400% de la oficial.",
        )
    }

    fn check_terms(&self, date: Date) -> CheckResult {
        let record = self.record;
        Notice::require(
            !self.is_invoice || record.count_chars("Forma_pago") > 0,
            1620,
            "Forma_pago es obligatorio.",
        )?;
        Notice::require(
            tables::LANGUAGES.contains(record.parse_or_default::<i32>("Idioma_cbte")),
            1630,
            "Idioma_cbte debe ser 1, 2 o 3.",
        )?;
        let incoterms = record.get_non_empty_text("Incoterms");
        let valid = incoterms.map_or(!self.ships_goods(), |id| tables::INCOTERMS.contains(id));
        Notice::require(valid, 1640, "Incoterms falta o no es valido.")?;
        Notice::require(
            incoterms.is_some() || record.count_chars("Incoterms_Ds") == 0,
            1641,
            "Incoterms_Ds requiere Incoterms.",
        )?;
        let known =
            |optional: &XmlRecord| tables::EXPORT_OPTIONALS.contains(optional.parse_or_default::<i32>("Id"));
        Notice::require(
            record.get_list("Opcionales").iter().all(known),
            2003,
            "El Id del opcional no es valido.",
        )?;

        let needs_payment = self.is_invoice && self.kind != GOODS;
        let Some(payment) = record.get_non_empty_text("Fecha_pago") else {
            return Notice::require(!needs_payment, 1672, "Fecha_pago es obligatoria en servicios y otros.");
        };
        Notice::require(self.is_invoice, 1673, "Una nota no informa Fecha_pago.")?;
        let payment =
            parse_date(payment).ok_or_else(|| Notice::new(1671, "Fecha_pago debe ser yyyymmdd."))?;
        Notice::require(!needs_payment || payment >= date, 1674, "Fecha_pago es anterior al comprobante.")
    }

    fn check_associated(&self) -> CheckResult {
        let RequestContext { cuit, store, .. } = self.context;
        let mut originals = Vec::new();
        for other in self.record.get_list("Cmps_asoc") {
            let (point_of_sale, voucher_type) =
                (other.parse_or_default("Cbte_punto_vta"), other.parse_or_default("Cbte_tipo"));
            let series = Series { cuit: *cuit, point_of_sale, voucher_type };
            let is_delivery_note = matches!(voucher_type, 88 | 89 | 91 | 993 | 994);
            Notice::require(
                is_delivery_note || series.is_export(),
                1680,
                "El tipo del asociado no es valido.",
            )?;
            let has_same_issuer =
                is_delivery_note || [0, *cuit].contains(&other.parse_or_default("Cbte_cuit"));
            Notice::require(has_same_issuer, 2031, "El comprobante asociado debe ser del emisor.")?;
            originals.extend(series.is_export().then(|| (series, other.parse_or_default::<i64>("Cbte_nro"))));
        }
        let amends_service = !self.is_invoice && self.kind == SERVICES;
        let Some(&(series, number)) = originals.first() else {
            return Notice::require(!amends_service, 2047, "Una nota de servicios debe informar Cmps_asoc.");
        };
        Notice::require(!self.is_invoice, 1755, "Una factura solo asocia remitos.")?;
        Notice::require(originals.len() == 1, 1754, "Una nota asocia un solo comprobante.")?;
        let exists = (1..=store.get_last_voucher(series).number).contains(&number);
        Notice::require(exists, if amends_service { 2048 } else { 1749 }, "El asociado no esta autorizado.")?;

        let original = store.find_voucher(series, number).and_then(|entry| entry.record.as_ref());
        let Some(original) = original.filter(|_| amends_service) else { return Ok(()) };
        let matches_original = |name| original.get_text(name) == self.record.get_text(name);
        let in_pesos = self.record.get_text("Moneda_Id") == Some("PES");
        Notice::require(matches_original("Tipo_expo"), 2049, "El comprobante asociado no es de servicios.")?;
        Notice::require(
            matches_original("Dst_cmp"),
            2050,
            "El destino debe ser el del comprobante asociado.",
        )?;
        Notice::require(
            in_pesos || matches_original("Moneda_Id"),
            2051,
            "La moneda debe ser PES o la del asociado.",
        )?;
        Notice::require(
            in_pesos || matches_original("Moneda_ctz"),
            2053,
            "La cotizacion debe ser la del asociado.",
        )
    }

    fn check_items(&self) -> CheckResult {
        let (items, total) = (self.record.get_list("Items"), self.record.get_amount("Imp_total"));
        Notice::require((1..=9999).contains(&items.len()), 1666, "Items debe tener de 1 a 9999 items.")?;
        items.iter().try_for_each(check_item)?;
        let sum = items.iter().map(|item| item.get_amount("Pro_total_item")).sum();
        let matches_sum = is_valid_amount(&total) && !exceeds_tolerance(total, sum, items.len());
        Notice::require(matches_sum, 1610, "Imp_total debe ser la suma de los items.")
    }
}

fn check_item(item: &XmlRecord) -> CheckResult {
    let [quantity, price, discount, total] =
        ["Pro_qty", "Pro_precio_uni", "Pro_bonificacion", "Pro_total_item"].map(|name| item.get_amount(name));
    let (unit, zero) = (item.parse_or_default("Pro_umed"), Decimal::ZERO);
    Notice::require(item.count_chars("Pro_codigo") <= 50, 1760, "Pro_codigo admite 50 caracteres.")?;
    Notice::require(
        (1..=4000).contains(&item.count_chars("Pro_ds")),
        1770,
        "Pro_ds lleva de 1 a 4000 caracteres.",
    )?;
    Notice::require(tables::is_unit(unit), 1790, "Pro_umed no es una unidad valida.")?;
    for (value, decimals, code) in
        [(quantity, 6, 1813), (price, 6, 1814), (discount, 6, 1817), (total, 2, 1816)]
    {
        Notice::require(value.scale() <= decimals, code, "Un valor del item tiene demasiados decimales.")?;
    }
    let has_valid_sign = unit == 97 || (total < zero) == (unit == 99);
    Notice::require(has_valid_sign, 1810, "Solo una bonificacion o un anticipo es negativo.")?;
    if matches!(unit, 0 | 97 | 99) {
        return Notice::require(
            [quantity, price, discount] == [zero; 3],
            1775,
            "La unidad no lleva cantidad ni precio.",
        );
    }
    Notice::require(quantity > zero, 1780, "Pro_qty debe ser mayor a 0.")?;
    Notice::require(price >= zero, 1800, "Pro_precio_uni no puede ser negativo.")?;
    Notice::require(discount >= zero, 1811, "Pro_bonificacion no puede ser negativo.")?;
    Notice::require(
        discount <= quantity * price,
        1812,
        "Pro_bonificacion supera el precio por la cantidad.",
    )?;
    let matches_sum = !exceeds_tolerance(total, quantity * price - discount, 1);
    Notice::require(
        matches_sum,
        1815,
        "Pro_total_item debe ser el precio por la cantidad menos la bonificacion.",
    )
}
