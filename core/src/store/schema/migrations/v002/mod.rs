//! Invoicing version 2: binary keys, compressed content, document events and dependencies.
//!
//! The conversion reads raw values, so that it does not change with the row structs. It copies stored hashes and
//! never repairs a value: what could not be decoded in version 1 is kept, and cannot be decoded in version 2.

mod columns;
mod dependencies;
mod documents;
mod events;
mod positions;
mod revisions;
mod sources;
mod tables;
mod values;

use crate::store::schema::backfill::{Backfill, Converter, SourceTable};
use crate::store::schema::definition::ColumnType::Integer;
use crate::store::schema::definition::{Step, create_index, create_table, create_unique_index, nullable};

// The renamed tables keep their indexes, whose names are global on some engines. So the new names have `by`.
pub const INVOICING: &[Step] = &[
    Step::RenameTables(&[
        ("talonario_documents", sources::DOCUMENTS.name),
        ("talonario_revisions", sources::REVISIONS.name),
        ("talonario_history", sources::HISTORY.name),
        ("talonario_files", sources::FILES.name),
        ("talonario_series", sources::SERIES.name),
        ("talonario_lanes", sources::LANES.name),
        ("talonario_counters", sources::COUNTERS.name),
        ("talonario_numbers", sources::NUMBERS.name),
    ]),
    create_table("talonario_documents", columns::DOCUMENTS),
    create_unique_index("talonario_documents", "talonario_documents_by_fiscal", "fiscal_hash"),
    create_index("talonario_documents", "talonario_documents_by_queue", "queue_hash, queue_position"),
    create_index("talonario_documents", "talonario_documents_by_creation", "tenant_hash, created_us"),
    create_index("talonario_documents", "talonario_documents_by_change", "tenant_hash, change_number"),
    create_index(
        "talonario_documents",
        "talonario_documents_by_state",
        "tenant_hash, state, created_us, deadline_ms",
    ),
    create_index(
        "talonario_documents",
        "talonario_documents_by_date",
        "tenant_hash, voucher_date, created_us",
    ),
    create_index("talonario_documents", "talonario_documents_by_buyer", "buyer_hash, created_us"),
    create_table("talonario_revisions", columns::REVISIONS),
    Step::CreateTable {
        table: "talonario_document_events",
        columns: columns::DOCUMENT_EVENTS,
        is_clustered: true,
    },
    create_table("talonario_history", columns::HISTORY),
    create_table("talonario_files", columns::FILES),
    create_table("talonario_series", columns::SERIES),
    create_table("talonario_queues", columns::QUEUES),
    create_index("talonario_queues", "talonario_queues_by_due_time", "due_ms"),
    create_index("talonario_queues", "talonario_queues_by_tenant", "tenant_hash"),
    create_table("talonario_counters", columns::COUNTERS),
    create_table("talonario_numbers", columns::NUMBERS),
    create_table("talonario_dependencies", columns::DEPENDENCIES),
    create_index("talonario_dependencies", "talonario_dependencies_by_document", "document_hash"),
    create_index("talonario_dependencies", "talonario_dependencies_by_target", "target_hash"),
    create_table("talonario_balances", columns::BALANCES),
    create_table("talonario_operations", columns::OPERATIONS),
    create_index("talonario_operations", "talonario_operations_by_queue", "queue_hash, queue_position"),
    create_index("talonario_operations", "talonario_operations_by_state", "tenant_hash, state, created_us"),
    create_table("talonario_metadata", columns::METADATA),
    create_table("talonario_issuers", columns::ISSUERS),
    create_table("talonario_remote_vouchers", columns::REMOTE_VOUCHERS),
    create_index("talonario_remote_vouchers", "talonario_remote_vouchers_by_match", "match_hash"),
    create_index("talonario_remote_vouchers", "talonario_remote_vouchers_by_document", "document_hash"),
    Step::AddColumn { table: "talonario_breakers", column: nullable("clock_offset_ms", Integer) },
    Step::AddColumn { table: "talonario_breakers", column: nullable("clock_seen_ms", Integer) },
    Step::AddColumn { table: "talonario_breakers", column: nullable("failed_submission_ms", Integer) },
    // Documents go first, since they read the other version 1 tables, and history reads the files.
    // In creation order, a batch's rows are adjacent in both versions.
    backfill(sources::DOCUMENTS, &["tenant_hash", "created_us"], documents::convert_documents),
    backfill(sources::REVISIONS, &["revision_id"], revisions::convert_orphaned_revisions),
    backfill(sources::HISTORY, &["history_id"], tables::convert_history),
    backfill(sources::FILES, &["file_id"], tables::convert_files),
    backfill(sources::SERIES, &["series_hash"], tables::convert_series),
    backfill(sources::LANES, &["lane_hash"], tables::convert_lanes),
    backfill(sources::COUNTERS, &["counter_hash"], tables::convert_counters),
    backfill(sources::NUMBERS, &["series_hash"], tables::convert_numbers),
    Step::DropTable(sources::DOCUMENTS.name),
    Step::DropTable(sources::REVISIONS.name),
    Step::DropTable(sources::HISTORY.name),
    Step::DropTable(sources::FILES.name),
    Step::DropTable(sources::SERIES.name),
    Step::DropTable(sources::LANES.name),
    Step::DropTable(sources::COUNTERS.name),
    Step::DropTable(sources::NUMBERS.name),
];

const fn backfill(source: &'static SourceTable, order: &'static [&'static str], convert: Converter) -> Step {
    Step::Backfill(Backfill { source, order, convert })
}
