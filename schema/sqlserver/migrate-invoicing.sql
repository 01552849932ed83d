-- Talonario on sqlserver: invoicing, version 0 to 2.

SET XACT_ABORT ON;
SET QUOTED_IDENTIFIER ON;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
BEGIN TRANSACTION;
EXEC sp_getapplock @Resource = 'talonario', @LockMode = 'Exclusive', @LockTimeout = -1;

IF OBJECT_ID('dbo.talonario_invoicing_migrations') IS NULL
CREATE TABLE dbo.talonario_invoicing_migrations (
    version BIGINT NOT NULL,
    finished BIGINT NOT NULL DEFAULT 1,
    PRIMARY KEY (version)
);

CREATE TABLE dbo.talonario_breakers (
    endpoint_hash NVARCHAR(80) NOT NULL,
    endpoint NVARCHAR(MAX) NOT NULL,
    failures BIGINT NOT NULL,
    open_until_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    clock_offset_ms BIGINT NULL,
    clock_seen_ms BIGINT NULL,
    failed_submission_ms BIGINT NULL,
    PRIMARY KEY (endpoint_hash)
);

CREATE TABLE dbo.talonario_documents (
    document_hash VARBINARY(80) NOT NULL,
    tenant_hash VARBINARY(80) NOT NULL,
    tenant NVARCHAR(MAX) NOT NULL,
    document_key NVARCHAR(MAX) NOT NULL,
    queue_hash VARBINARY(80) NOT NULL,
    service NVARCHAR(80) NOT NULL,
    environment NVARCHAR(80) NOT NULL,
    issuer NVARCHAR(MAX) NOT NULL,
    series NVARCHAR(MAX) NOT NULL,
    voucher_type BIGINT NOT NULL,
    voucher_number BIGINT NULL,
    fiscal_hash VARBINARY(80) NULL,
    buyer_hash VARBINARY(80) NULL,
    voucher_date NVARCHAR(80) NULL,
    total NVARCHAR(80) NOT NULL,
    currency NVARCHAR(MAX) NOT NULL,
    revision BIGINT NOT NULL,
    revision_count BIGINT NOT NULL,
    state NVARCHAR(80) NOT NULL,
    issuance NVARCHAR(80) NOT NULL,
    was_in_doubt BIGINT NOT NULL,
    is_unacknowledged BIGINT NOT NULL,
    has_dependencies BIGINT NOT NULL,
    queue_position BIGINT NULL,
    deadline_ms BIGINT NOT NULL,
    change_number BIGINT NULL,
    authorization_code NVARCHAR(MAX) NULL,
    authorization_expires NVARCHAR(80) NULL,
    qr VARBINARY(MAX) NULL,
    findings NVARCHAR(MAX) NOT NULL,
    event_count BIGINT NOT NULL,
    retries NVARCHAR(MAX) NULL,
    created_us BIGINT NOT NULL,
    updated_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    checksum BIGINT NOT NULL,
    PRIMARY KEY (document_hash)
);

CREATE UNIQUE INDEX talonario_documents_by_fiscal ON dbo.talonario_documents (fiscal_hash) WHERE fiscal_hash IS NOT NULL;

CREATE INDEX talonario_documents_by_queue ON dbo.talonario_documents (queue_hash, queue_position) WHERE queue_position IS NOT NULL;

CREATE INDEX talonario_documents_by_creation ON dbo.talonario_documents (tenant_hash, created_us);

CREATE INDEX talonario_documents_by_change ON dbo.talonario_documents (tenant_hash, change_number) WHERE change_number IS NOT NULL;

CREATE INDEX talonario_documents_by_state ON dbo.talonario_documents (tenant_hash, state, created_us, deadline_ms);

CREATE INDEX talonario_documents_by_date ON dbo.talonario_documents (tenant_hash, voucher_date, created_us) WHERE voucher_date IS NOT NULL;

CREATE INDEX talonario_documents_by_buyer ON dbo.talonario_documents (buyer_hash, created_us) WHERE buyer_hash IS NOT NULL;

CREATE TABLE dbo.talonario_revisions (
    revision_id VARBINARY(80) NOT NULL,
    queue_hash VARBINARY(80) NOT NULL,
    total NVARCHAR(80) NOT NULL,
    currency NVARCHAR(MAX) NOT NULL,
    given_number BIGINT NULL,
    given_date NVARCHAR(80) NULL,
    canonical_version BIGINT NOT NULL,
    payload_hash VARBINARY(80) NOT NULL,
    payload VARBINARY(MAX) NOT NULL,
    caller_input VARBINARY(MAX) NOT NULL,
    PRIMARY KEY (revision_id)
);

CREATE TABLE dbo.talonario_document_events (
    event_id VARBINARY(80) NOT NULL,
    at_ms BIGINT NOT NULL,
    event NVARCHAR(80) NOT NULL,
    state NVARCHAR(80) NOT NULL,
    revision BIGINT NOT NULL,
    voucher_number BIGINT NULL,
    findings NVARCHAR(MAX) NOT NULL,
    history_id NVARCHAR(80) NULL,
    repeat_count BIGINT NOT NULL,
    PRIMARY KEY (event_id)
);

CREATE TABLE dbo.talonario_history (
    history_id NVARCHAR(80) NOT NULL,
    series_hash VARBINARY(80) NOT NULL,
    at_ms BIGINT NOT NULL,
    event NVARCHAR(80) NOT NULL,
    who NVARCHAR(MAX) NULL,
    why NVARCHAR(MAX) NULL,
    reply VARBINARY(MAX) NULL,
    attachment_id NVARCHAR(80) NULL,
    PRIMARY KEY (history_id)
);

CREATE TABLE dbo.talonario_files (
    file_id NVARCHAR(80) NOT NULL,
    content_hash VARBINARY(80) NOT NULL,
    attachment_id NVARCHAR(80) NULL,
    content VARBINARY(MAX) NOT NULL,
    PRIMARY KEY (file_id)
);

CREATE TABLE dbo.talonario_series (
    series_hash VARBINARY(80) NOT NULL,
    environment NVARCHAR(80) NOT NULL,
    issuer NVARCHAR(MAX) NOT NULL,
    series NVARCHAR(MAX) NOT NULL,
    voucher_type BIGINT NOT NULL,
    lease_token NVARCHAR(80) NULL,
    lease_until_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    state NVARCHAR(MAX) NOT NULL,
    PRIMARY KEY (series_hash)
);

CREATE TABLE dbo.talonario_queues (
    queue_hash VARBINARY(80) NOT NULL,
    sender_hash VARBINARY(80) NOT NULL,
    series_hash VARBINARY(80) NOT NULL,
    tenant_hash VARBINARY(80) NOT NULL,
    tenant NVARCHAR(MAX) NOT NULL,
    service NVARCHAR(MAX) NOT NULL,
    arrival_count BIGINT NOT NULL,
    recorded_count BIGINT NOT NULL,
    due_ms BIGINT NULL,
    deadline_ms BIGINT NOT NULL,
    is_polling BIGINT NOT NULL,
    linger_until_ms BIGINT NOT NULL,
    linger_arrival_count BIGINT NOT NULL,
    failure_count BIGINT NOT NULL,
    findings NVARCHAR(MAX) NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (queue_hash)
);

CREATE INDEX talonario_queues_by_due_time ON dbo.talonario_queues (due_ms) WHERE due_ms IS NOT NULL;

CREATE INDEX talonario_queues_by_tenant ON dbo.talonario_queues (tenant_hash);

CREATE TABLE dbo.talonario_counters (
    counter_hash VARBINARY(80) NOT NULL,
    last_number BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (counter_hash)
);

CREATE TABLE dbo.talonario_numbers (
    series_hash VARBINARY(80) NOT NULL,
    next_number BIGINT NOT NULL,
    paused BIGINT NOT NULL,
    min_next_number BIGINT NULL,
    closed BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (series_hash)
);

CREATE TABLE dbo.talonario_dependencies (
    dependency_hash VARBINARY(80) NOT NULL,
    document_hash VARBINARY(80) NOT NULL,
    revision BIGINT NOT NULL,
    target_hash VARBINARY(80) NOT NULL,
    target_number BIGINT NOT NULL,
    kind NVARCHAR(80) NOT NULL,
    PRIMARY KEY (dependency_hash)
);

CREATE INDEX talonario_dependencies_by_document ON dbo.talonario_dependencies (document_hash);

CREATE INDEX talonario_dependencies_by_target ON dbo.talonario_dependencies (target_hash);

CREATE TABLE dbo.talonario_balances (
    document_hash VARBINARY(80) NOT NULL,
    credited NVARCHAR(MAX) NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (document_hash)
);

CREATE TABLE dbo.talonario_operations (
    operation_hash VARBINARY(80) NOT NULL,
    tenant_hash VARBINARY(80) NOT NULL,
    tenant NVARCHAR(MAX) NOT NULL,
    operation_key NVARCHAR(MAX) NOT NULL,
    queue_hash VARBINARY(80) NOT NULL,
    service NVARCHAR(80) NOT NULL,
    kind NVARCHAR(80) NOT NULL,
    state NVARCHAR(80) NOT NULL,
    queue_position BIGINT NULL,
    deadline_ms BIGINT NOT NULL,
    canonical_version BIGINT NOT NULL,
    payload_hash VARBINARY(80) NOT NULL,
    payload VARBINARY(MAX) NOT NULL,
    outcome VARBINARY(MAX) NULL,
    findings NVARCHAR(MAX) NOT NULL,
    event_count BIGINT NOT NULL,
    retries NVARCHAR(MAX) NULL,
    created_us BIGINT NOT NULL,
    updated_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (operation_hash)
);

CREATE INDEX talonario_operations_by_queue ON dbo.talonario_operations (queue_hash, queue_position) WHERE queue_position IS NOT NULL;

CREATE INDEX talonario_operations_by_state ON dbo.talonario_operations (tenant_hash, state, created_us);

CREATE TABLE dbo.talonario_metadata (
    property_name NVARCHAR(80) NOT NULL,
    property_value NVARCHAR(MAX) NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (property_name)
);

CREATE TABLE dbo.talonario_issuers (
    taxpayer_hash VARBINARY(80) NOT NULL,
    environment NVARCHAR(80) NOT NULL,
    issuer NVARCHAR(MAX) NOT NULL,
    tenant NVARCHAR(MAX) NOT NULL,
    is_default BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (taxpayer_hash)
);

CREATE TABLE dbo.talonario_remote_vouchers (
    fiscal_hash VARBINARY(80) NOT NULL,
    match_hash VARBINARY(80) NOT NULL,
    series NVARCHAR(MAX) NOT NULL,
    state NVARCHAR(80) NOT NULL,
    document_hash VARBINARY(80) NULL,
    voucher VARBINARY(MAX) NOT NULL,
    seen_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (fiscal_hash)
);

CREATE INDEX talonario_remote_vouchers_by_match ON dbo.talonario_remote_vouchers (match_hash);

CREATE INDEX talonario_remote_vouchers_by_document ON dbo.talonario_remote_vouchers (document_hash) WHERE document_hash IS NOT NULL;

INSERT INTO dbo.talonario_invoicing_migrations (version, finished) VALUES (1, 1), (2, 1);

COMMIT;
