//! Pins the JSON of the stored invoice types. Every field is filled, and the key order is part of the content hash.

use super::input::SunatInvoice;
use super::payload::InvoicePayload;
use crate::encoding::json::{from_json, to_json};

const STORED_INPUT: &str = concat!(
    r#"{"series":"F001","prices_include_tax":true,"lines":[{"description":"Pisco","quantity":"2","#,
    r#""unit_price":"10.5","tax":"exonerated","free":"bonus","discount":"1","charge":"3","#,
    r#""isc":{"system":"retail_price","rate":"30","amount":"4"},"plastic_bag":true,"unit":"KGM","code":"P1","#,
    r#""product_code":"50202206"}],"buyer":{"id_type":"ruc","id":"20000000001","name":"Cliente","#,
    r#""address":"Lima"},"date":"2027-01-04","currency":"USD","exchange_rate":"3.7","reduced_rate":true,"#,
    r#""discount":"5","charge":"6","service_charge":"7","rounding":"-0.1","#,
    r#""advances":[{"series":"F002","number":8,"amount":"9","tax":"unaffected"}],"#,
    r#""instalments":[{"due":"2027-02-04","amount":"11"}],"#,
    r#""detraction":{"code":22,"rate":"12","account":"00-1","amount":"13","payment_means":3},"#,
    r#""perception":"fuel","retention":true,"operation":"0201","country_of_use":"CL","purchase_order":"OC1","#,
    r#""note":{"kind":"credit_note","reason":7,"description":"Devolución","series":"F003","number":14,"#,
    r#""date":"2027-01-03"},"printed":{"kind":"factura","number":15}}"#,
);

const STORED_PAYLOAD: &str = concat!(
    r#"{"is_boleta":true,"buyer":["1","12345678","Cliente"],"modifies":"B001-1","#,
    r#""totals":{"taxed":"1.00","exonerated":"2.00","unaffected":"3.00","export":"4.00","free":"5.00","#,
    r#""rate":"18","igv":"6.00","free_igv":"7.00","isc":"8.00","icbper":"9.00","net":"10.00","gross":"11.00","#,
    r#""untaxed_discounts":"12.00","untaxed_charges":"13.00","advances":"14.00","total":"15.00","#,
    r#""perception":"16.00","detraction":"17.00","retention":"18.00","instalments":["19.00"]},"#,
    r#""is_ivap":true,"values":[[1,"20.00"]],"perception":["sale","21.00"]}"#,
);

#[test]
fn round_trip_with_all_input_fields_preserves_stored_json() {
    assert_eq!(to_json(&from_json::<SunatInvoice>(STORED_INPUT).unwrap()), STORED_INPUT);
}

#[test]
fn round_trip_with_all_payload_fields_preserves_stored_json() {
    assert_eq!(to_json(&InvoicePayload::parse(STORED_PAYLOAD)), STORED_PAYLOAD);
}
