-- Talonario on sqlite: invoicing, version 0 to 1.

BEGIN IMMEDIATE;

CREATE TABLE IF NOT EXISTS talonario_invoicing_migrations (
    version INTEGER NOT NULL,
    finished INTEGER NOT NULL DEFAULT 1,
    PRIMARY KEY (version)
);

CREATE TABLE talonario_documents (
    document_hash TEXT NOT NULL,
    tenant_hash TEXT NOT NULL,
    tenant TEXT NOT NULL,
    document_key TEXT NOT NULL,
    lane_hash TEXT NOT NULL,
    environment TEXT NOT NULL,
    issuer TEXT NOT NULL,
    series TEXT NOT NULL,
    voucher_type INTEGER NOT NULL,
    voucher_number INTEGER NULL,
    fiscal_hash TEXT NULL,
    original_hash TEXT NULL,
    buyer_hash TEXT NULL,
    voucher_date TEXT NULL,
    total TEXT NOT NULL,
    currency TEXT NOT NULL,
    revision INTEGER NOT NULL,
    state TEXT NOT NULL,
    queue_position INTEGER NULL,
    deadline_ms INTEGER NOT NULL,
    change_number INTEGER NULL,
    authorization_code TEXT NULL,
    authorization_expires TEXT NULL,
    qr TEXT NULL,
    findings TEXT NOT NULL,
    trail TEXT NOT NULL,
    created_us INTEGER NOT NULL,
    updated_ms INTEGER NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (document_hash)
);

CREATE UNIQUE INDEX talonario_documents_fiscal ON talonario_documents (fiscal_hash) WHERE fiscal_hash IS NOT NULL;

CREATE INDEX talonario_documents_queue ON talonario_documents (lane_hash, queue_position) WHERE queue_position IS NOT NULL;

CREATE INDEX talonario_documents_created ON talonario_documents (tenant_hash, created_us);

CREATE INDEX talonario_documents_changes ON talonario_documents (tenant_hash, change_number) WHERE change_number IS NOT NULL;

CREATE INDEX talonario_documents_original ON talonario_documents (original_hash) WHERE original_hash IS NOT NULL;

CREATE INDEX talonario_documents_states ON talonario_documents (tenant_hash, state, created_us, deadline_ms);

CREATE INDEX talonario_documents_dates ON talonario_documents (tenant_hash, voucher_date, created_us) WHERE voucher_date IS NOT NULL;

CREATE INDEX talonario_documents_buyers ON talonario_documents (buyer_hash, created_us) WHERE buyer_hash IS NOT NULL;

CREATE TABLE talonario_revisions (
    revision_id TEXT NOT NULL,
    lane_hash TEXT NOT NULL,
    total TEXT NOT NULL,
    currency TEXT NOT NULL,
    given_number INTEGER NULL,
    given_date TEXT NULL,
    canonical_version INTEGER NOT NULL,
    payload_hash TEXT NOT NULL,
    payload TEXT NOT NULL,
    caller_input TEXT NOT NULL,
    PRIMARY KEY (revision_id)
);

CREATE TABLE talonario_series (
    series_hash TEXT NOT NULL,
    environment TEXT NOT NULL,
    issuer TEXT NOT NULL,
    series TEXT NOT NULL,
    voucher_type INTEGER NOT NULL,
    turn TEXT NULL,
    lease_until_ms INTEGER NOT NULL,
    version INTEGER NOT NULL,
    ledger TEXT NOT NULL,
    PRIMARY KEY (series_hash)
);

CREATE TABLE talonario_lanes (
    lane_hash TEXT NOT NULL,
    sender_hash TEXT NOT NULL,
    series_hash TEXT NOT NULL,
    tenant_hash TEXT NOT NULL,
    tenant TEXT NOT NULL,
    service TEXT NOT NULL,
    arrivals INTEGER NOT NULL,
    recorded INTEGER NOT NULL,
    due_ms INTEGER NULL,
    deadline_ms INTEGER NOT NULL,
    watching INTEGER NOT NULL,
    gather_until_ms INTEGER NOT NULL,
    gather_arrivals INTEGER NOT NULL,
    failures INTEGER NOT NULL,
    findings TEXT NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (lane_hash)
);

CREATE INDEX talonario_lanes_due ON talonario_lanes (due_ms) WHERE due_ms IS NOT NULL;

CREATE INDEX talonario_lanes_tenant ON talonario_lanes (tenant_hash);

CREATE TABLE talonario_history (
    history_id TEXT NOT NULL,
    series_hash TEXT NOT NULL,
    at_ms INTEGER NOT NULL,
    event TEXT NOT NULL,
    who TEXT NULL,
    why TEXT NULL,
    reply TEXT NULL,
    PRIMARY KEY (history_id)
);

CREATE TABLE talonario_breakers (
    endpoint_hash TEXT NOT NULL,
    endpoint TEXT NOT NULL,
    failures INTEGER NOT NULL,
    open_until_ms INTEGER NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (endpoint_hash)
);

CREATE TABLE talonario_counters (
    counter_hash TEXT NOT NULL,
    last_number INTEGER NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (counter_hash)
);

CREATE TABLE talonario_numbers (
    series_hash TEXT NOT NULL,
    next_number INTEGER NOT NULL,
    paused INTEGER NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (series_hash)
);

CREATE TABLE talonario_files (
    file_id TEXT NOT NULL,
    content_hash TEXT NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (file_id)
);

INSERT INTO talonario_invoicing_migrations (version, finished) VALUES (1, 1);

COMMIT;
