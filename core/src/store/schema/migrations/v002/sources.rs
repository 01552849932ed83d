//! Version 1's tables, under the names that they have during the migration.

use crate::store::schema::backfill::SourceTable;

pub const DOCUMENTS: &SourceTable = &SourceTable {
    name: "talonario_v1_documents",
    columns: &[
        "document_hash",
        "tenant_hash",
        "tenant",
        "document_key",
        "lane_hash",
        "environment",
        "issuer",
        "series",
        "voucher_type",
        "voucher_number",
        "fiscal_hash",
        "original_hash",
        "buyer_hash",
        "voucher_date",
        "total",
        "currency",
        "revision",
        "state",
        "queue_position",
        "deadline_ms",
        "change_number",
        "authorization_code",
        "authorization_expires",
        "qr",
        "findings",
        "trail",
        "created_us",
        "updated_ms",
        "version",
    ],
    large_columns: &["findings", "trail"],
};

pub const REVISIONS: &SourceTable = &SourceTable {
    name: "talonario_v1_revisions",
    columns: &[
        "revision_id",
        "lane_hash",
        "total",
        "currency",
        "given_number",
        "given_date",
        "canonical_version",
        "payload_hash",
        "payload",
        "caller_input",
    ],
    large_columns: &["payload", "caller_input"],
};

pub const HISTORY: &SourceTable = &SourceTable {
    name: "talonario_v1_history",
    columns: &["history_id", "series_hash", "at_ms", "event", "who", "why", "reply"],
    large_columns: &["who", "why", "reply"],
};

pub const FILES: &SourceTable = &SourceTable {
    name: "talonario_v1_files",
    columns: &["file_id", "content_hash", "content"],
    large_columns: &["content"],
};

pub const SERIES: &SourceTable = &SourceTable {
    name: "talonario_v1_series",
    columns: &[
        "series_hash",
        "environment",
        "issuer",
        "series",
        "voucher_type",
        "turn",
        "lease_until_ms",
        "version",
        "ledger",
    ],
    large_columns: &["ledger"],
};

pub const LANES: &SourceTable = &SourceTable {
    name: "talonario_v1_lanes",
    columns: &[
        "lane_hash",
        "sender_hash",
        "series_hash",
        "tenant_hash",
        "tenant",
        "service",
        "arrivals",
        "recorded",
        "due_ms",
        "deadline_ms",
        "watching",
        "gather_until_ms",
        "gather_arrivals",
        "failures",
        "findings",
        "version",
    ],
    large_columns: &["findings"],
};

pub const COUNTERS: &SourceTable = &SourceTable {
    name: "talonario_v1_counters",
    columns: &["counter_hash", "last_number", "version"],
    large_columns: &[],
};

pub const NUMBERS: &SourceTable = &SourceTable {
    name: "talonario_v1_numbers",
    columns: &["series_hash", "next_number", "paused", "version"],
    large_columns: &[],
};
