-- Talonario on sqlserver: invoicing, version 0 to 1.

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

CREATE TABLE dbo.talonario_documents (
    document_hash NVARCHAR(80) NOT NULL,
    tenant_hash NVARCHAR(80) NOT NULL,
    tenant NVARCHAR(MAX) NOT NULL,
    document_key NVARCHAR(MAX) NOT NULL,
    lane_hash NVARCHAR(80) NOT NULL,
    environment NVARCHAR(80) NOT NULL,
    issuer NVARCHAR(MAX) NOT NULL,
    series NVARCHAR(MAX) NOT NULL,
    voucher_type BIGINT NOT NULL,
    voucher_number BIGINT NULL,
    fiscal_hash NVARCHAR(80) NULL,
    original_hash NVARCHAR(80) NULL,
    buyer_hash NVARCHAR(80) NULL,
    voucher_date NVARCHAR(80) NULL,
    total NVARCHAR(80) NOT NULL,
    currency NVARCHAR(MAX) NOT NULL,
    revision BIGINT NOT NULL,
    state NVARCHAR(80) NOT NULL,
    queue_position BIGINT NULL,
    deadline_ms BIGINT NOT NULL,
    change_number BIGINT NULL,
    authorization_code NVARCHAR(MAX) NULL,
    authorization_expires NVARCHAR(80) NULL,
    qr NVARCHAR(MAX) NULL,
    findings NVARCHAR(MAX) NOT NULL,
    trail NVARCHAR(MAX) NOT NULL,
    created_us BIGINT NOT NULL,
    updated_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (document_hash)
);

CREATE UNIQUE INDEX talonario_documents_fiscal ON dbo.talonario_documents (fiscal_hash) WHERE fiscal_hash IS NOT NULL;

CREATE INDEX talonario_documents_queue ON dbo.talonario_documents (lane_hash, queue_position) WHERE queue_position IS NOT NULL;

CREATE INDEX talonario_documents_created ON dbo.talonario_documents (tenant_hash, created_us);

CREATE INDEX talonario_documents_changes ON dbo.talonario_documents (tenant_hash, change_number) WHERE change_number IS NOT NULL;

CREATE INDEX talonario_documents_original ON dbo.talonario_documents (original_hash) WHERE original_hash IS NOT NULL;

CREATE INDEX talonario_documents_states ON dbo.talonario_documents (tenant_hash, state, created_us, deadline_ms);

CREATE INDEX talonario_documents_dates ON dbo.talonario_documents (tenant_hash, voucher_date, created_us) WHERE voucher_date IS NOT NULL;

CREATE INDEX talonario_documents_buyers ON dbo.talonario_documents (buyer_hash, created_us) WHERE buyer_hash IS NOT NULL;

CREATE TABLE dbo.talonario_revisions (
    revision_id NVARCHAR(80) NOT NULL,
    lane_hash NVARCHAR(80) NOT NULL,
    total NVARCHAR(80) NOT NULL,
    currency NVARCHAR(MAX) NOT NULL,
    given_number BIGINT NULL,
    given_date NVARCHAR(80) NULL,
    canonical_version BIGINT NOT NULL,
    payload_hash NVARCHAR(80) NOT NULL,
    payload NVARCHAR(MAX) NOT NULL,
    caller_input NVARCHAR(MAX) NOT NULL,
    PRIMARY KEY (revision_id)
);

CREATE TABLE dbo.talonario_series (
    series_hash NVARCHAR(80) NOT NULL,
    environment NVARCHAR(80) NOT NULL,
    issuer NVARCHAR(MAX) NOT NULL,
    series NVARCHAR(MAX) NOT NULL,
    voucher_type BIGINT NOT NULL,
    turn NVARCHAR(80) NULL,
    lease_until_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    ledger NVARCHAR(MAX) NOT NULL,
    PRIMARY KEY (series_hash)
);

CREATE TABLE dbo.talonario_lanes (
    lane_hash NVARCHAR(80) NOT NULL,
    sender_hash NVARCHAR(80) NOT NULL,
    series_hash NVARCHAR(80) NOT NULL,
    tenant_hash NVARCHAR(80) NOT NULL,
    tenant NVARCHAR(MAX) NOT NULL,
    service NVARCHAR(MAX) NOT NULL,
    arrivals BIGINT NOT NULL,
    recorded BIGINT NOT NULL,
    due_ms BIGINT NULL,
    deadline_ms BIGINT NOT NULL,
    watching BIGINT NOT NULL,
    gather_until_ms BIGINT NOT NULL,
    gather_arrivals BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    findings NVARCHAR(MAX) NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (lane_hash)
);

CREATE INDEX talonario_lanes_due ON dbo.talonario_lanes (due_ms) WHERE due_ms IS NOT NULL;

CREATE INDEX talonario_lanes_tenant ON dbo.talonario_lanes (tenant_hash);

CREATE TABLE dbo.talonario_history (
    history_id NVARCHAR(80) NOT NULL,
    series_hash NVARCHAR(80) NOT NULL,
    at_ms BIGINT NOT NULL,
    event NVARCHAR(80) NOT NULL,
    who NVARCHAR(MAX) NULL,
    why NVARCHAR(MAX) NULL,
    reply NVARCHAR(MAX) NULL,
    PRIMARY KEY (history_id)
);

CREATE TABLE dbo.talonario_breakers (
    endpoint_hash NVARCHAR(80) NOT NULL,
    endpoint NVARCHAR(MAX) NOT NULL,
    failures BIGINT NOT NULL,
    open_until_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (endpoint_hash)
);

CREATE TABLE dbo.talonario_counters (
    counter_hash NVARCHAR(80) NOT NULL,
    last_number BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (counter_hash)
);

CREATE TABLE dbo.talonario_numbers (
    series_hash NVARCHAR(80) NOT NULL,
    next_number BIGINT NOT NULL,
    paused BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (series_hash)
);

CREATE TABLE dbo.talonario_files (
    file_id NVARCHAR(80) NOT NULL,
    content_hash NVARCHAR(80) NOT NULL,
    content NVARCHAR(MAX) NOT NULL,
    PRIMARY KEY (file_id)
);

INSERT INTO dbo.talonario_invoicing_migrations (version, finished) VALUES (1, 1);

COMMIT;
