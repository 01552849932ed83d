-- Talonario on sqlite: the present tables.
-- To create them use a migration, since tables with no history are refused.

CREATE TABLE talonario_breakers (
    endpoint_hash TEXT NOT NULL,
    endpoint TEXT NOT NULL,
    failures INTEGER NOT NULL,
    open_until_ms INTEGER NOT NULL,
    version INTEGER NOT NULL,
    clock_offset_ms INTEGER NULL,
    clock_seen_ms INTEGER NULL,
    failed_submission_ms INTEGER NULL,
    PRIMARY KEY (endpoint_hash)
);

CREATE TABLE talonario_documents (
    document_hash BLOB NOT NULL,
    tenant_hash BLOB NOT NULL,
    tenant TEXT NOT NULL,
    document_key TEXT NOT NULL,
    queue_hash BLOB NOT NULL,
    service TEXT NOT NULL,
    environment TEXT NOT NULL,
    issuer TEXT NOT NULL,
    series TEXT NOT NULL,
    voucher_type INTEGER NOT NULL,
    voucher_number INTEGER NULL,
    fiscal_hash BLOB NULL,
    buyer_hash BLOB NULL,
    voucher_date TEXT NULL,
    total TEXT NOT NULL,
    currency TEXT NOT NULL,
    revision INTEGER NOT NULL,
    revision_count INTEGER NOT NULL,
    state TEXT NOT NULL,
    issuance TEXT NOT NULL,
    was_in_doubt INTEGER NOT NULL,
    is_unacknowledged INTEGER NOT NULL,
    has_dependencies INTEGER NOT NULL,
    queue_position INTEGER NULL,
    deadline_ms INTEGER NOT NULL,
    change_number INTEGER NULL,
    authorization_code TEXT NULL,
    authorization_expires TEXT NULL,
    qr BLOB NULL,
    findings TEXT NOT NULL,
    event_count INTEGER NOT NULL,
    retries TEXT NULL,
    created_us INTEGER NOT NULL,
    updated_ms INTEGER NOT NULL,
    version INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (document_hash)
);

CREATE UNIQUE INDEX talonario_documents_by_fiscal ON talonario_documents (fiscal_hash) WHERE fiscal_hash IS NOT NULL;

CREATE INDEX talonario_documents_by_queue ON talonario_documents (queue_hash, queue_position) WHERE queue_position IS NOT NULL;

CREATE INDEX talonario_documents_by_creation ON talonario_documents (tenant_hash, created_us);

CREATE INDEX talonario_documents_by_change ON talonario_documents (tenant_hash, change_number) WHERE change_number IS NOT NULL;

CREATE INDEX talonario_documents_by_state ON talonario_documents (tenant_hash, state, created_us, deadline_ms);

CREATE INDEX talonario_documents_by_date ON talonario_documents (tenant_hash, voucher_date, created_us) WHERE voucher_date IS NOT NULL;

CREATE INDEX talonario_documents_by_buyer ON talonario_documents (buyer_hash, created_us) WHERE buyer_hash IS NOT NULL;

CREATE TABLE talonario_revisions (
    revision_id BLOB NOT NULL,
    queue_hash BLOB NOT NULL,
    total TEXT NOT NULL,
    currency TEXT NOT NULL,
    given_number INTEGER NULL,
    given_date TEXT NULL,
    canonical_version INTEGER NOT NULL,
    payload_hash BLOB NOT NULL,
    payload BLOB NOT NULL,
    caller_input BLOB NOT NULL,
    PRIMARY KEY (revision_id)
);

CREATE TABLE talonario_document_events (
    event_id BLOB NOT NULL,
    at_ms INTEGER NOT NULL,
    event TEXT NOT NULL,
    state TEXT NOT NULL,
    revision INTEGER NOT NULL,
    voucher_number INTEGER NULL,
    findings TEXT NOT NULL,
    history_id TEXT NULL,
    repeat_count INTEGER NOT NULL,
    PRIMARY KEY (event_id)
) WITHOUT ROWID;

CREATE TABLE talonario_history (
    history_id TEXT NOT NULL,
    series_hash BLOB NOT NULL,
    at_ms INTEGER NOT NULL,
    event TEXT NOT NULL,
    who TEXT NULL,
    why TEXT NULL,
    reply BLOB NULL,
    attachment_id TEXT NULL,
    PRIMARY KEY (history_id)
);

CREATE TABLE talonario_files (
    file_id TEXT NOT NULL,
    content_hash BLOB NOT NULL,
    attachment_id TEXT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (file_id)
);

CREATE TABLE talonario_series (
    series_hash BLOB NOT NULL,
    environment TEXT NOT NULL,
    issuer TEXT NOT NULL,
    series TEXT NOT NULL,
    voucher_type INTEGER NOT NULL,
    lease_token TEXT NULL,
    lease_until_ms INTEGER NOT NULL,
    version INTEGER NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (series_hash)
);

CREATE TABLE talonario_queues (
    queue_hash BLOB NOT NULL,
    sender_hash BLOB NOT NULL,
    series_hash BLOB NOT NULL,
    tenant_hash BLOB NOT NULL,
    tenant TEXT NOT NULL,
    service TEXT NOT NULL,
    arrival_count INTEGER NOT NULL,
    recorded_count INTEGER NOT NULL,
    due_ms INTEGER NULL,
    deadline_ms INTEGER NOT NULL,
    is_polling INTEGER NOT NULL,
    linger_until_ms INTEGER NOT NULL,
    linger_arrival_count INTEGER NOT NULL,
    failure_count INTEGER NOT NULL,
    findings TEXT NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (queue_hash)
);

CREATE INDEX talonario_queues_by_due_time ON talonario_queues (due_ms) WHERE due_ms IS NOT NULL;

CREATE INDEX talonario_queues_by_tenant ON talonario_queues (tenant_hash);

CREATE TABLE talonario_counters (
    counter_hash BLOB NOT NULL,
    last_number INTEGER NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (counter_hash)
);

CREATE TABLE talonario_numbers (
    series_hash BLOB NOT NULL,
    next_number INTEGER NOT NULL,
    paused INTEGER NOT NULL,
    min_next_number INTEGER NULL,
    closed INTEGER NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (series_hash)
);

CREATE TABLE talonario_dependencies (
    dependency_hash BLOB NOT NULL,
    document_hash BLOB NOT NULL,
    revision INTEGER NOT NULL,
    target_hash BLOB NOT NULL,
    target_number INTEGER NOT NULL,
    kind TEXT NOT NULL,
    PRIMARY KEY (dependency_hash)
);

CREATE INDEX talonario_dependencies_by_document ON talonario_dependencies (document_hash);

CREATE INDEX talonario_dependencies_by_target ON talonario_dependencies (target_hash);

CREATE TABLE talonario_balances (
    document_hash BLOB NOT NULL,
    credited TEXT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (document_hash)
);

CREATE TABLE talonario_operations (
    operation_hash BLOB NOT NULL,
    tenant_hash BLOB NOT NULL,
    tenant TEXT NOT NULL,
    operation_key TEXT NOT NULL,
    queue_hash BLOB NOT NULL,
    service TEXT NOT NULL,
    kind TEXT NOT NULL,
    state TEXT NOT NULL,
    queue_position INTEGER NULL,
    deadline_ms INTEGER NOT NULL,
    canonical_version INTEGER NOT NULL,
    payload_hash BLOB NOT NULL,
    payload BLOB NOT NULL,
    outcome BLOB NULL,
    findings TEXT NOT NULL,
    event_count INTEGER NOT NULL,
    retries TEXT NULL,
    created_us INTEGER NOT NULL,
    updated_ms INTEGER NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (operation_hash)
);

CREATE INDEX talonario_operations_by_queue ON talonario_operations (queue_hash, queue_position) WHERE queue_position IS NOT NULL;

CREATE INDEX talonario_operations_by_state ON talonario_operations (tenant_hash, state, created_us);

CREATE TABLE talonario_metadata (
    property_name TEXT NOT NULL,
    property_value TEXT NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (property_name)
);

CREATE TABLE talonario_issuers (
    taxpayer_hash BLOB NOT NULL,
    environment TEXT NOT NULL,
    issuer TEXT NOT NULL,
    tenant TEXT NOT NULL,
    is_default INTEGER NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (taxpayer_hash)
);

CREATE TABLE talonario_remote_vouchers (
    fiscal_hash BLOB NOT NULL,
    match_hash BLOB NOT NULL,
    series TEXT NOT NULL,
    state TEXT NOT NULL,
    document_hash BLOB NULL,
    voucher BLOB NOT NULL,
    seen_ms INTEGER NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (fiscal_hash)
);

CREATE INDEX talonario_remote_vouchers_by_match ON talonario_remote_vouchers (match_hash);

CREATE INDEX talonario_remote_vouchers_by_document ON talonario_remote_vouchers (document_hash) WHERE document_hash IS NOT NULL;
