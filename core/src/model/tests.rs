//! Pins the stored form of the model's types. Existing journals contain these exact strings.

use std::fmt::{Debug, Display};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::document::{Event, State};
use super::finding::{Finding, Severity};
use super::options::Environment;
use super::ticket::TicketState;

/// Checks both forms: columns use `Display`, and JSON values use serde.
fn assert_stored_strings<T>(cases: &[(T, &str)])
where
    T: Debug + Display + PartialEq + Serialize + DeserializeOwned,
{
    for (value, expected) in cases {
        assert_eq!(value.to_string(), *expected);
        assert_eq!(json!(value), json!(expected));
        assert_eq!(serde_json::from_value::<T>(json!(expected)).unwrap(), *value);
    }
}

#[test]
fn serialize_finding_matches_stored_json() {
    let finding = Finding {
        code: "10015".into(),
        severity: Severity::Warning,
        field: "buyer.id".into(),
        english: "invalid".into(),
        spanish: "inválido".into(),
    };
    let stored = r#"{"code":"10015","severity":"warning","field":"buyer.id","english":"invalid","spanish":"inválido"}"#;
    assert_eq!(serde_json::to_string(&finding).unwrap(), stored);
    assert_eq!(serde_json::from_str::<Finding>(stored).unwrap(), finding);
}

#[test]
fn serialize_state_matches_stored_strings() {
    assert_stored_strings(&[
        (State::Prepared, "prepared"),
        (State::Submitting, "submitting"),
        (State::Unknown, "unknown"),
        (State::Reconciling, "reconciling"),
        (State::Authorized, "authorized"),
        (State::Rejected, "rejected"),
        (State::Conflict, "conflict"),
        (State::ManualReview, "manual_review"),
    ]);
}

#[test]
fn serialize_event_matches_stored_strings() {
    assert_stored_strings(&[
        (Event::Recorded, "recorded"),
        (Event::Sent, "sent"),
        (Event::NotSent, "not_sent"),
        (Event::Answered, "answered"),
        (Event::Unanswered, "unanswered"),
        (Event::Queried, "queried"),
        (Event::Judged, "judged"),
        (Event::Revised, "revised"),
        (Event::Resolved, "resolved"),
    ]);
}

#[test]
fn serialize_environment_matches_stored_strings() {
    assert_stored_strings(&[
        (Environment::Production, "production"),
        (Environment::Homologation, "homologation"),
        (Environment::Sandbox, "sandbox"),
    ]);
}

#[test]
fn serialize_severity_matches_stored_strings() {
    assert_stored_strings(&[(Severity::Error, "error"), (Severity::Warning, "warning")]);
}

#[test]
fn serialize_ticket_state_matches_stored_strings() {
    assert_stored_strings(&[
        (TicketState::Pending, "pending"),
        (TicketState::Unknown, "unknown"),
        (TicketState::Stored, "stored"),
        (TicketState::Released, "released"),
    ]);
}
