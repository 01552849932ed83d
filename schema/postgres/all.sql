-- Talonario on postgres: the present tables.
-- To create them use a migration, since tables with no history are refused.

CREATE TABLE public.talonario_breakers (
    endpoint_hash VARCHAR(80) COLLATE "C" NOT NULL,
    endpoint TEXT NOT NULL,
    failures BIGINT NOT NULL,
    open_until_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    clock_offset_ms BIGINT NULL,
    clock_seen_ms BIGINT NULL,
    failed_submission_ms BIGINT NULL,
    PRIMARY KEY (endpoint_hash)
);

CREATE TABLE public.talonario_documents (
    document_hash BYTEA NOT NULL,
    tenant_hash BYTEA NOT NULL,
    tenant TEXT NOT NULL,
    document_key TEXT NOT NULL,
    queue_hash BYTEA NOT NULL,
    service VARCHAR(80) COLLATE "C" NOT NULL,
    environment VARCHAR(80) COLLATE "C" NOT NULL,
    issuer TEXT NOT NULL,
    series TEXT NOT NULL,
    voucher_type BIGINT NOT NULL,
    voucher_number BIGINT NULL,
    fiscal_hash BYTEA NULL,
    buyer_hash BYTEA NULL,
    voucher_date VARCHAR(80) COLLATE "C" NULL,
    total VARCHAR(80) COLLATE "C" NOT NULL,
    currency TEXT NOT NULL,
    revision BIGINT NOT NULL,
    revision_count BIGINT NOT NULL,
    state VARCHAR(80) COLLATE "C" NOT NULL,
    issuance VARCHAR(80) COLLATE "C" NOT NULL,
    was_in_doubt BIGINT NOT NULL,
    is_unacknowledged BIGINT NOT NULL,
    has_dependencies BIGINT NOT NULL,
    queue_position BIGINT NULL,
    deadline_ms BIGINT NOT NULL,
    change_number BIGINT NULL,
    authorization_code TEXT NULL,
    authorization_expires VARCHAR(80) COLLATE "C" NULL,
    qr BYTEA NULL,
    findings TEXT NOT NULL,
    event_count BIGINT NOT NULL,
    retries TEXT NULL,
    created_us BIGINT NOT NULL,
    updated_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    checksum BIGINT NOT NULL,
    PRIMARY KEY (document_hash)
);

CREATE UNIQUE INDEX talonario_documents_by_fiscal ON public.talonario_documents (fiscal_hash) WHERE fiscal_hash IS NOT NULL;

CREATE INDEX talonario_documents_by_queue ON public.talonario_documents (queue_hash, queue_position) WHERE queue_position IS NOT NULL;

CREATE INDEX talonario_documents_by_creation ON public.talonario_documents (tenant_hash, created_us);

CREATE INDEX talonario_documents_by_change ON public.talonario_documents (tenant_hash, change_number) WHERE change_number IS NOT NULL;

CREATE INDEX talonario_documents_by_state ON public.talonario_documents (tenant_hash, state, created_us, deadline_ms);

CREATE INDEX talonario_documents_by_date ON public.talonario_documents (tenant_hash, voucher_date, created_us) WHERE voucher_date IS NOT NULL;

CREATE INDEX talonario_documents_by_buyer ON public.talonario_documents (buyer_hash, created_us) WHERE buyer_hash IS NOT NULL;

CREATE TABLE public.talonario_revisions (
    revision_id BYTEA NOT NULL,
    queue_hash BYTEA NOT NULL,
    total VARCHAR(80) COLLATE "C" NOT NULL,
    currency TEXT NOT NULL,
    given_number BIGINT NULL,
    given_date VARCHAR(80) COLLATE "C" NULL,
    canonical_version BIGINT NOT NULL,
    payload_hash BYTEA NOT NULL,
    payload BYTEA NOT NULL,
    caller_input BYTEA NOT NULL,
    PRIMARY KEY (revision_id)
);

CREATE TABLE public.talonario_document_events (
    event_id BYTEA NOT NULL,
    at_ms BIGINT NOT NULL,
    event VARCHAR(80) COLLATE "C" NOT NULL,
    state VARCHAR(80) COLLATE "C" NOT NULL,
    revision BIGINT NOT NULL,
    voucher_number BIGINT NULL,
    findings TEXT NOT NULL,
    history_id VARCHAR(80) COLLATE "C" NULL,
    repeat_count BIGINT NOT NULL,
    PRIMARY KEY (event_id)
);

CREATE TABLE public.talonario_history (
    history_id VARCHAR(80) COLLATE "C" NOT NULL,
    series_hash BYTEA NOT NULL,
    at_ms BIGINT NOT NULL,
    event VARCHAR(80) COLLATE "C" NOT NULL,
    who TEXT NULL,
    why TEXT NULL,
    reply BYTEA NULL,
    attachment_id VARCHAR(80) COLLATE "C" NULL,
    PRIMARY KEY (history_id)
);

CREATE TABLE public.talonario_files (
    file_id VARCHAR(80) COLLATE "C" NOT NULL,
    content_hash BYTEA NOT NULL,
    attachment_id VARCHAR(80) COLLATE "C" NULL,
    content BYTEA NOT NULL,
    PRIMARY KEY (file_id)
);

CREATE TABLE public.talonario_series (
    series_hash BYTEA NOT NULL,
    environment VARCHAR(80) COLLATE "C" NOT NULL,
    issuer TEXT NOT NULL,
    series TEXT NOT NULL,
    voucher_type BIGINT NOT NULL,
    lease_token VARCHAR(80) COLLATE "C" NULL,
    lease_until_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (series_hash)
);

CREATE TABLE public.talonario_queues (
    queue_hash BYTEA NOT NULL,
    sender_hash BYTEA NOT NULL,
    series_hash BYTEA NOT NULL,
    tenant_hash BYTEA NOT NULL,
    tenant TEXT NOT NULL,
    service TEXT NOT NULL,
    arrival_count BIGINT NOT NULL,
    recorded_count BIGINT NOT NULL,
    due_ms BIGINT NULL,
    deadline_ms BIGINT NOT NULL,
    is_polling BIGINT NOT NULL,
    linger_until_ms BIGINT NOT NULL,
    linger_arrival_count BIGINT NOT NULL,
    failure_count BIGINT NOT NULL,
    findings TEXT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (queue_hash)
);

CREATE INDEX talonario_queues_by_due_time ON public.talonario_queues (due_ms) WHERE due_ms IS NOT NULL;

CREATE INDEX talonario_queues_by_tenant ON public.talonario_queues (tenant_hash);

CREATE TABLE public.talonario_counters (
    counter_hash BYTEA NOT NULL,
    last_number BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (counter_hash)
);

CREATE TABLE public.talonario_numbers (
    series_hash BYTEA NOT NULL,
    next_number BIGINT NOT NULL,
    paused BIGINT NOT NULL,
    min_next_number BIGINT NULL,
    closed BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (series_hash)
);

CREATE TABLE public.talonario_dependencies (
    dependency_hash BYTEA NOT NULL,
    document_hash BYTEA NOT NULL,
    revision BIGINT NOT NULL,
    target_hash BYTEA NOT NULL,
    target_number BIGINT NOT NULL,
    kind VARCHAR(80) COLLATE "C" NOT NULL,
    PRIMARY KEY (dependency_hash)
);

CREATE INDEX talonario_dependencies_by_document ON public.talonario_dependencies (document_hash);

CREATE INDEX talonario_dependencies_by_target ON public.talonario_dependencies (target_hash);

CREATE TABLE public.talonario_balances (
    document_hash BYTEA NOT NULL,
    credited TEXT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (document_hash)
);

CREATE TABLE public.talonario_operations (
    operation_hash BYTEA NOT NULL,
    tenant_hash BYTEA NOT NULL,
    tenant TEXT NOT NULL,
    operation_key TEXT NOT NULL,
    queue_hash BYTEA NOT NULL,
    service VARCHAR(80) COLLATE "C" NOT NULL,
    kind VARCHAR(80) COLLATE "C" NOT NULL,
    state VARCHAR(80) COLLATE "C" NOT NULL,
    queue_position BIGINT NULL,
    deadline_ms BIGINT NOT NULL,
    canonical_version BIGINT NOT NULL,
    payload_hash BYTEA NOT NULL,
    payload BYTEA NOT NULL,
    outcome BYTEA NULL,
    findings TEXT NOT NULL,
    event_count BIGINT NOT NULL,
    retries TEXT NULL,
    created_us BIGINT NOT NULL,
    updated_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (operation_hash)
);

CREATE INDEX talonario_operations_by_queue ON public.talonario_operations (queue_hash, queue_position) WHERE queue_position IS NOT NULL;

CREATE INDEX talonario_operations_by_state ON public.talonario_operations (tenant_hash, state, created_us);

CREATE TABLE public.talonario_metadata (
    property_name VARCHAR(80) COLLATE "C" NOT NULL,
    property_value TEXT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (property_name)
);

CREATE TABLE public.talonario_issuers (
    taxpayer_hash BYTEA NOT NULL,
    environment VARCHAR(80) COLLATE "C" NOT NULL,
    issuer TEXT NOT NULL,
    tenant TEXT NOT NULL,
    is_default BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (taxpayer_hash)
);

CREATE TABLE public.talonario_remote_vouchers (
    fiscal_hash BYTEA NOT NULL,
    match_hash BYTEA NOT NULL,
    series TEXT NOT NULL,
    state VARCHAR(80) COLLATE "C" NOT NULL,
    document_hash BYTEA NULL,
    voucher BYTEA NOT NULL,
    seen_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (fiscal_hash)
);

CREATE INDEX talonario_remote_vouchers_by_match ON public.talonario_remote_vouchers (match_hash);

CREATE INDEX talonario_remote_vouchers_by_document ON public.talonario_remote_vouchers (document_hash) WHERE document_hash IS NOT NULL;

CREATE TABLE public.talonario_tickets (
    ticket_hash VARCHAR(80) COLLATE "C" NOT NULL,
    certificate_hash VARCHAR(80) COLLATE "C" NOT NULL,
    endpoint TEXT NOT NULL,
    service TEXT NOT NULL,
    state VARCHAR(80) COLLATE "C" NOT NULL,
    fence VARCHAR(80) COLLATE "C" NOT NULL,
    lease_until_ms BIGINT NOT NULL,
    not_before_ms BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    findings TEXT NOT NULL,
    expires_ms BIGINT NULL,
    key_id TEXT NULL,
    sealed TEXT NULL,
    updated_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (ticket_hash)
);

CREATE TABLE public.talonario_ticket_decisions (
    decision_id VARCHAR(80) COLLATE "C" NOT NULL,
    ticket_hash VARCHAR(80) COLLATE "C" NOT NULL,
    at_ms BIGINT NOT NULL,
    action TEXT NOT NULL,
    who TEXT NOT NULL,
    why TEXT NOT NULL,
    PRIMARY KEY (decision_id)
);
