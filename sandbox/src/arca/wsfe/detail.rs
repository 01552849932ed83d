//! One voucher as received in a request and returned by a query.

use rust_decimal::Decimal;

use crate::arca::detail::{Associated, Detail, Tax, VatLine};
use crate::xml::{Element, InvalidValue, Writer};

impl Detail {
    pub fn read(element: Element, caea: bool) -> Result<Self, InvalidValue> {
        let mut detail =
            Self { caea: caea.then(|| element.child("CAEA").text().to_owned()), ..Self::default() };
        for field in element.children() {
            let get_child_text = |name| field.child(name).text().to_owned();
            match field.name() {
                "Concepto" => detail.concept = field.parse_integer()?,
                "DocTipo" => detail.buyer_id_type = field.parse_integer()?,
                "DocNro" => detail.buyer_id = field.parse_integer()?,
                "CbteDesde" => detail.first_number = field.parse_integer()?,
                "CbteHasta" => detail.last_number = field.parse_integer()?,
                "CbteFch" => detail.date = field.text().to_owned(),
                "ImpTotal" => detail.total = field.parse_decimal()?,
                "ImpTotConc" => detail.untaxed = field.parse_decimal()?,
                "ImpNeto" => detail.net = field.parse_decimal()?,
                "ImpOpEx" => detail.exempt = field.parse_decimal()?,
                "ImpTrib" => detail.tax_total = field.parse_decimal()?,
                "ImpIVA" => detail.vat_total = field.parse_decimal()?,
                "FchServDesde" => detail.service_from = field.non_empty_text(),
                "FchServHasta" => detail.service_to = field.non_empty_text(),
                "FchVtoPago" => detail.payment_due = field.non_empty_text(),
                "MonId" => detail.currency = field.text().to_owned(),
                "MonCotiz" => detail.exchange_rate = Some(field.parse_decimal()?),
                "CanMisMonExt" => detail.paid_in_currency = Some(field.text().to_owned()),
                "CondicionIVAReceptorId" => detail.vat_condition = Some(field.parse_integer()?),
                "CbtesAsoc" => detail.associated = field.parse_children("CbteAsoc", Associated::read)?,
                "Tributos" => detail.taxes = field.parse_children("Tributo", Tax::read)?,
                "Iva" => detail.vat = field.parse_children("AlicIva", VatLine::read)?,
                "Opcionales" => detail.optionals = field.parse_children("Opcional", read_optional)?,
                "Compradores" => detail.buyers = field.parse_children("Comprador", read_buyer)?,
                "PeriodoAsoc" => {
                    detail.period = Some((get_child_text("FchDesde"), get_child_text("FchHasta")))
                }
                "Actividades" => {
                    detail.activities =
                        field.parse_children("Actividad", |item| item.child("Id").parse_integer())?
                }
                "CbteFchHsGen" => detail.generated_at = field.non_empty_text(),
                _ => {}
            }
        }
        Ok(detail)
    }

    /// The fields that the reply to an authorization echoes.
    pub fn write_identity(&self, xml: &mut Writer) {
        xml.write_value("Concepto", self.concept);
        xml.write_value("DocTipo", self.buyer_id_type);
        xml.write_value("DocNro", self.buyer_id);
        xml.write_value("CbteDesde", self.first_number);
        xml.write_value("CbteHasta", self.last_number);
        xml.write_text("CbteFch", &self.date);
    }

    pub fn write(&self, xml: &mut Writer) {
        self.write_identity(xml);
        xml.write_value("ImpTotal", self.total);
        xml.write_value("ImpTotConc", self.untaxed);
        xml.write_value("ImpNeto", self.net);
        xml.write_value("ImpOpEx", self.exempt);
        xml.write_value("ImpTrib", self.tax_total);
        xml.write_value("ImpIVA", self.vat_total);
        xml.write_optional_text("FchServDesde", &self.service_from);
        xml.write_optional_text("FchServHasta", &self.service_to);
        xml.write_optional_text("FchVtoPago", &self.payment_due);
        xml.write_text("MonId", &self.currency);
        if let Some(rate) = self.exchange_rate {
            xml.write_value("MonCotiz", rate);
        }
        xml.write_optional_text("CanMisMonExt", &self.paid_in_currency);
        if let Some(condition) = self.vat_condition {
            xml.write_value("CondicionIVAReceptorId", condition);
        }
        xml.write_list("CbtesAsoc", "CbteAsoc", &self.associated, Associated::write);
        xml.write_list("Tributos", "Tributo", &self.taxes, Tax::write);
        xml.write_list("Iva", "AlicIva", &self.vat, VatLine::write);
        xml.write_list("Opcionales", "Opcional", &self.optionals, |(id, value), xml| {
            xml.write_text("Id", id);
            xml.write_text("Valor", value);
        });
        xml.write_list("Compradores", "Comprador", &self.buyers, |(id_type, id, share), xml| {
            xml.write_value("DocTipo", id_type);
            xml.write_value("DocNro", id);
            xml.write_value("Porcentaje", share);
        });
        if let Some((from, to)) = &self.period {
            xml.write_element("PeriodoAsoc", |xml| {
                xml.write_text("FchDesde", from);
                xml.write_text("FchHasta", to);
            });
        }
        xml.write_list("Actividades", "Actividad", &self.activities, |id, xml| xml.write_value("Id", id));
    }
}

impl Associated {
    fn read(item: Element) -> Result<Self, InvalidValue> {
        Ok(Self {
            voucher_type: item.child("Tipo").parse_integer()?,
            point_of_sale: item.child("PtoVta").parse_integer()?,
            number: item.child("Nro").parse_integer()?,
            cuit: item.child("Cuit").non_empty_text(),
            date: item.child("CbteFch").non_empty_text(),
        })
    }

    fn write(&self, xml: &mut Writer) {
        xml.write_value("Tipo", self.voucher_type);
        xml.write_value("PtoVta", self.point_of_sale);
        xml.write_value("Nro", self.number);
        xml.write_optional_text("Cuit", &self.cuit);
        xml.write_optional_text("CbteFch", &self.date);
    }
}

impl Tax {
    fn read(item: Element) -> Result<Self, InvalidValue> {
        Ok(Self {
            id: item.child("Id").parse_integer()?,
            description: item.child("Desc").non_empty_text(),
            base: item.child("BaseImp").parse_decimal()?,
            rate: item.child("Alic").parse_decimal()?,
            amount: item.child("Importe").parse_decimal()?,
        })
    }

    fn write(&self, xml: &mut Writer) {
        xml.write_value("Id", self.id);
        // ARCA returns a missing description as one space.
        xml.write_text("Desc", self.description.as_deref().unwrap_or(" "));
        xml.write_value("BaseImp", self.base);
        xml.write_value("Alic", self.rate);
        xml.write_value("Importe", self.amount);
    }
}

impl VatLine {
    fn read(item: Element) -> Result<Self, InvalidValue> {
        let id = item.child("Id").parse_integer()?;
        Ok(Self {
            id,
            base: item.child("BaseImp").parse_decimal()?,
            amount: item.child("Importe").parse_decimal()?,
        })
    }

    fn write(&self, xml: &mut Writer) {
        xml.write_value("Id", self.id);
        xml.write_value("BaseImp", self.base);
        xml.write_value("Importe", self.amount);
    }
}

fn read_optional(item: Element) -> Result<(String, String), InvalidValue> {
    Ok((item.child("Id").text().to_owned(), item.child("Valor").text().to_owned()))
}

fn read_buyer(item: Element) -> Result<(i32, i64, Decimal), InvalidValue> {
    Ok((
        item.child("DocTipo").parse_integer()?,
        item.child("DocNro").parse_integer()?,
        item.child("Porcentaje").parse_decimal()?,
    ))
}
