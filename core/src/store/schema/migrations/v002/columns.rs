//! The columns of the tables that version 2 creates.

use crate::store::schema::definition::ColumnType::{Blob, Identifier, Integer, Key, Text};
use crate::store::schema::definition::{Column, nullable, required};

pub const DOCUMENTS: &[Column] = &[
    required("document_hash", Key),
    required("tenant_hash", Key),
    required("tenant", Text),
    required("document_key", Text),
    required("queue_hash", Key),
    required("service", Identifier),
    required("environment", Identifier),
    required("issuer", Text),
    required("series", Text),
    required("voucher_type", Integer),
    nullable("voucher_number", Integer),
    nullable("fiscal_hash", Key),
    nullable("buyer_hash", Key),
    nullable("voucher_date", Identifier),
    required("total", Identifier),
    required("currency", Text),
    required("revision", Integer),
    required("revision_count", Integer),
    required("state", Identifier),
    required("issuance", Identifier),
    required("was_in_doubt", Integer),
    required("is_unacknowledged", Integer),
    required("has_dependencies", Integer),
    nullable("queue_position", Integer),
    required("deadline_ms", Integer),
    nullable("change_number", Integer),
    nullable("authorization_code", Text),
    nullable("authorization_expires", Identifier),
    nullable("qr", Blob),
    required("findings", Text),
    required("event_count", Integer),
    nullable("retries", Text),
    required("created_us", Integer),
    required("updated_ms", Integer),
    required("version", Integer),
    required("checksum", Integer),
];

pub const REVISIONS: &[Column] = &[
    required("revision_id", Key),
    required("queue_hash", Key),
    required("total", Identifier),
    required("currency", Text),
    nullable("given_number", Integer),
    nullable("given_date", Identifier),
    required("canonical_version", Integer),
    required("payload_hash", Key),
    required("payload", Blob),
    required("caller_input", Blob),
];

pub const DOCUMENT_EVENTS: &[Column] = &[
    required("event_id", Key),
    required("at_ms", Integer),
    required("event", Identifier),
    required("state", Identifier),
    required("revision", Integer),
    nullable("voucher_number", Integer),
    required("findings", Text),
    nullable("history_id", Identifier),
    required("repeat_count", Integer),
];

pub const HISTORY: &[Column] = &[
    required("history_id", Identifier),
    required("series_hash", Key),
    required("at_ms", Integer),
    required("event", Identifier),
    nullable("who", Text),
    nullable("why", Text),
    nullable("reply", Blob),
    nullable("attachment_id", Identifier),
];

pub const FILES: &[Column] = &[
    required("file_id", Identifier),
    required("content_hash", Key),
    nullable("attachment_id", Identifier),
    required("content", Blob),
];

pub const SERIES: &[Column] = &[
    required("series_hash", Key),
    required("environment", Identifier),
    required("issuer", Text),
    required("series", Text),
    required("voucher_type", Integer),
    nullable("lease_token", Identifier),
    required("lease_until_ms", Integer),
    required("version", Integer),
    required("state", Text),
];

pub const QUEUES: &[Column] = &[
    required("queue_hash", Key),
    required("sender_hash", Key),
    required("series_hash", Key),
    required("tenant_hash", Key),
    required("tenant", Text),
    required("service", Text),
    required("arrival_count", Integer),
    required("recorded_count", Integer),
    nullable("due_ms", Integer),
    required("deadline_ms", Integer),
    required("is_polling", Integer),
    required("linger_until_ms", Integer),
    required("linger_arrival_count", Integer),
    required("failure_count", Integer),
    required("findings", Text),
    required("version", Integer),
];

pub const COUNTERS: &[Column] =
    &[required("counter_hash", Key), required("last_number", Integer), required("version", Integer)];

pub const NUMBERS: &[Column] = &[
    required("series_hash", Key),
    required("next_number", Integer),
    required("paused", Integer),
    nullable("min_next_number", Integer),
    required("closed", Integer),
    required("version", Integer),
];

pub const DEPENDENCIES: &[Column] = &[
    required("dependency_hash", Key),
    required("document_hash", Key),
    required("revision", Integer),
    required("target_hash", Key),
    required("target_number", Integer),
    required("kind", Identifier),
];

pub const BALANCES: &[Column] =
    &[required("document_hash", Key), nullable("credited", Text), required("version", Integer)];

/// Reserved: an idempotent command that has no number or total, keyed by the hash of its tenant and key.
pub const OPERATIONS: &[Column] = &[
    required("operation_hash", Key),
    required("tenant_hash", Key),
    required("tenant", Text),
    required("operation_key", Text),
    required("queue_hash", Key),
    required("service", Identifier),
    required("kind", Identifier),
    required("state", Identifier),
    nullable("queue_position", Integer),
    required("deadline_ms", Integer),
    required("canonical_version", Integer),
    required("payload_hash", Key),
    required("payload", Blob),
    nullable("outcome", Blob),
    required("findings", Text),
    required("event_count", Integer),
    nullable("retries", Text),
    required("created_us", Integer),
    required("updated_ms", Integer),
    required("version", Integer),
];

/// A property of the journal itself, such as that it is a backup.
pub const METADATA: &[Column] =
    &[required("property_name", Identifier), required("property_value", Text), required("version", Integer)];

pub const ISSUERS: &[Column] = &[
    required("taxpayer_hash", Key),
    required("environment", Identifier),
    required("issuer", Text),
    required("tenant", Text),
    required("is_default", Integer),
    required("version", Integer),
];

/// A voucher that the authority has and the journal did not issue. `match_hash` covers its series and
/// the values that a sale is compared by, and `document_hash` is the sale that it holds back.
pub const REMOTE_VOUCHERS: &[Column] = &[
    required("fiscal_hash", Key),
    required("match_hash", Key),
    required("series", Text),
    required("state", Identifier),
    nullable("document_hash", Key),
    required("voucher", Blob),
    required("seen_ms", Integer),
    required("version", Integer),
];
