//! Pins the JSON and the hash inputs that the journal stores. A change to these texts needs a migration.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::SenderIdentity;
use super::sequence::{AuthorizedVoucher, SequenceState};
use crate::encoding::json::to_json;
use crate::model::options::Environment;
use crate::store::repository::history::RetryLog;

const HASH: &str = "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff";
const FINDING: &str = r#"{"code":"c","severity":"warning","field":"f","english":"e","spanish":"s"}"#;

/// Also checks that an unknown key is an error in the object that starts with each of `first_keys`.
fn assert_stored_json<T: Serialize + DeserializeOwned>(json: &str, first_keys: &[&str]) {
    let json = json.replace([' ', '\n'], "");
    assert_eq!(to_json(&serde_json::from_str::<T>(&json).unwrap()), json);
    for key in first_keys {
        let extended = json.replace(&format!(r#"{{"{key}""#), &format!(r#"{{"extra":1,"{key}""#));
        assert!(serde_json::from_str::<T>(&extended).is_err(), "{key}");
    }
}

#[test]
fn sequence_state_with_all_fields_keeps_stored_json() {
    let item = format!(r#"{{"document":"{HASH}","revision":1,"number":2,"date":"2027-01-04"}}"#);
    let json = format!(
        r#"{{"last":1,"dated":[1,"2027-01-03"],"heard":3,"in_flight":[{item}],"open":[[{item}]],
            "refused":["{HASH}"],"stumbled":true,"puzzle":{{"sent":{item},"since_ms":4,"tries":5,"tried_ms":6}},
            "lagging":[7,8],"notices":[{FINDING}],"foreign":[9,10],"has_remote":true,"verified_restore":11}}"#
    );
    assert_stored_json::<SequenceState>(&json, &["last", "document", "sent"]);
}

#[test]
fn remote_voucher_with_all_fields_keeps_stored_json() {
    let json = format!(
        r#"{{"number":1,"date":"2027-01-04","payload":"p",
            "authorization":{{"code":"c","expires":"2027-01-14","findings":[{FINDING}]}}}}"#
    );
    assert_stored_json::<AuthorizedVoucher>(&json, &["number"]);
}

#[test]
fn retry_log_with_all_fields_keeps_stored_json() {
    let step = format!(
        r#"{{"at_ms":1,"event":"not_sent","state":"prepared","revision":2,"voucher_number":3,
            "findings":[{FINDING}],"history_id":"h","repeat_count":4}}"#
    );
    let json = format!(r#"{{"failure":{step},"cause_hash":"{HASH}","steps":[{step}]}}"#);
    assert_stored_json::<RetryLog>(&json, &["failure", "at_ms"]);
}

#[test]
fn identities_with_fixed_input_keep_stored_hashes() {
    let sender = SenderIdentity::new("shop", Environment::Production, "20111111112", "wsfe").unwrap();
    let series = sender.get_series("1", 6);
    let hashes = [
        sender.hash,
        sender.tenant.hash,
        sender.tenant.hash_key("sale-1"),
        sender.tenant.hash_buyer_id("0-12.345"),
        series.hash,
        sender.get_queue_hash(&series),
    ];
    let prefixes = hashes.map(|hash| hash.to_string()[..12].to_owned());
    assert_eq!(
        prefixes,
        ["32dff6b765c8", "9a358ab32378", "9f61e43a0cc5", "0df8b51e35cc", "569f56bb5a01", "2cc6b8496d00"]
    );
}
