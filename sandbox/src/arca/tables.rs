//! The parameter tables, with ARCA's ids and the sandbox's own descriptions.

use crate::xml::Writer;

/// Rows separated by `|`, each an id, a space and a description.
#[derive(Clone, Copy)]
pub(super) struct Table(&'static str);

pub(super) type Row = (&'static str, &'static str);

impl Table {
    pub fn rows(self) -> impl Iterator<Item = Row> {
        self.0.split('|').map(|row| row.split_once(' ').unwrap_or((row, row)))
    }

    /// The rows whose numeric id satisfies `predicate`.
    pub fn filter_rows(self, predicate: impl Fn(i32) -> bool) -> impl Iterator<Item = Row> {
        self.rows().filter(move |(id, _)| id.parse().is_ok_and(&predicate))
    }

    pub fn contains(self, id: impl ToString) -> bool {
        let id = id.to_string();
        self.rows().any(|row| row.0 == id)
    }
}

/// Writes an `item` for each row. Its `fields` name the id, the description and, if there are four,
/// the first and last days of validity.
pub(super) fn write_rows(rows: impl Iterator<Item = Row>, item: &str, fields: &[&str], xml: &mut Writer) {
    for (id, description) in rows {
        let values = [id, description, "20100917", "NULL"];
        xml.write_element(item, |xml| {
            fields.iter().zip(values).for_each(|(field, value)| xml.write_text(field, value))
        });
    }
}

pub(super) const VOUCHER_TYPES: Table = Table(
    "1 Factura A|2 Nota de Débito A|3 Nota de Crédito A|4 Recibo A|6 Factura B|7 Nota de Débito B|\
     8 Nota de Crédito B|9 Recibo B|11 Factura C|12 Nota de Débito C|13 Nota de Crédito C|15 Recibo C|\
     49 Compra de bienes usados|51 Factura A sujeta a retención|52 Nota de Débito A sujeta a retención|\
     53 Nota de Crédito A sujeta a retención|201 Factura FCE A|202 Nota de Débito FCE A|\
     203 Nota de Crédito FCE A|206 Factura FCE B|207 Nota de Débito FCE B|208 Nota de Crédito FCE B|\
     211 Factura FCE C|212 Nota de Débito FCE C|213 Nota de Crédito FCE C",
);
pub(super) const CONCEPTS: Table = Table("1 Productos|2 Servicios|3 Productos y servicios");
pub(super) const DOCUMENTS: Table = Table("80 CUIT|86 CUIL|87 CDI|94 Pasaporte|96 DNI|99 Sin identificar");
/// From 3 on, the VAT rates.
pub(super) const ITEM_VAT_CONDITIONS: Table =
    Table("1 No gravado|2 Exento|3 0%|9 2.5%|8 5%|4 10.5%|5 21%|6 27%");
pub(super) const RECEIVER_VAT_CONDITIONS: Table = Table(
    "1 Responsable inscripto|4 Exento|5 Consumidor final|6 Monotributista|7 No categorizado|\
     8 Proveedor del exterior|9 Cliente del exterior|10 Liberado, Ley 19.640|13 Monotributista social|\
     15 No alcanzado|16 Trabajador independiente promovido",
);
pub(super) const TAXES: Table = Table(
    "1 Nacional|2 Provincial|3 Municipal|4 Interno|5 Ingresos brutos|6 Percepción de IVA|\
     7 Percepción de ingresos brutos|8 Percepción municipal|9 Otra percepción|\
     13 Percepción de IVA a no categorizado|99 Otro",
);
pub(super) const OPTIONALS: Table = Table(
    "2 Proyecto de promoción industrial|5 Excepción al cómputo de IVA|22 FCE: anulación|\
     23 FCE: referencia comercial|27 FCE: transferencia|2101 FCE: CBU|2102 FCE: alias",
);
pub(super) const CURRENCIES: Table = Table(
    "PES Peso argentino|DOL Dólar estadounidense|060 Euro|012 Real|021 Libra esterlina|002 Dólar libre|\
     009 CHF|010 MXN|011 UYU|014 DKK|015 NOK|016 SEK|018 CAD|019 JPY|023 VES|024 CZK|025 RSD|026 AUD|028 ANG|\
     029 PYG|030 ILS|031 BOB|032 COP|033 CLP|034 ZAR|035 PEN|040 RON|041 XDR|042 DOP|043 PAB|044 NIO|045 MAD|\
     046 EGP|047 SAR|049 Gramo de oro|051 HKD|052 SGD|053 JMD|054 TWD|055 GTQ|056 HUF|057 THB|059 KWD|061 PLN|\
     062 INR|063 HNL|064 CNY|RUB|NZD",
);
pub(super) const COUNTRIES: Table = Table(
    "200 Argentina|202 Bolivia|203 Brasil|208 Chile|212 Estados Unidos|218 México|221 Paraguay|222 Perú|\
     225 Uruguay|250 Tierra del Fuego|310 China|410 España|438 Alemania",
);
pub(super) const COUNTRY_CUITS: Table = Table(
    "50000000016 Uruguay, persona|50000000032 Chile, persona|50000000059 Brasil, persona|\
     55000000018 Uruguay, empresa|55000000034 Chile, empresa|55000000050 Brasil, empresa|\
     55000002126 Estados Unidos, empresa",
);
pub(super) const UNITS: Table = Table(
    "0 Sin unidad|1 Kilogramo|2 Metro|3 Metro cuadrado|4 Metro cúbico|5 Litro|7 Unidad|8 Par|9 Docena|\
     14 Gramo|29 Tonelada|96 Pack|97 Anticipo|98 Otra unidad|99 Bonificación",
);
pub(super) const EXPORT_VOUCHER_TYPES: Table = Table("19 Factura E|20 Nota de Débito E|21 Nota de Crédito E");
pub(super) const EXPORT_KINDS: Table = Table("1 Bienes|2 Servicios|4 Otros");
pub(super) const EXPORT_OPTIONALS: Table =
    Table("2401 Exportación simple: documento|2402 Exportación simple: FOB");
pub(super) const INCOTERMS: Table = Table("EXW|FCA|FAS|FOB|CFR|CIF|CPT|CIP|DDP|DAP|DPU");
pub(super) const LANGUAGES: Table = Table("1 Español|2 Inglés|3 Portugués");

/// ARCA has more units than [`UNITS`] lists.
pub(super) fn is_unit(id: i32) -> bool {
    matches!(id, 0..=11 | 14..=18 | 20 | 25 | 27 | 29..=35 | 41 | 47..=54 | 61..=68 | 96..=99)
}
