-- Talonario on postgres: invoicing, version 0 to 1.

BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT pg_advisory_xact_lock(hashtext('talonario'));

CREATE TABLE IF NOT EXISTS public.talonario_invoicing_migrations (
    version BIGINT NOT NULL,
    finished BIGINT NOT NULL DEFAULT 1,
    PRIMARY KEY (version)
);

CREATE TABLE public.talonario_documents (
    document_hash VARCHAR(80) COLLATE "C" NOT NULL,
    tenant_hash VARCHAR(80) COLLATE "C" NOT NULL,
    tenant TEXT NOT NULL,
    document_key TEXT NOT NULL,
    lane_hash VARCHAR(80) COLLATE "C" NOT NULL,
    environment VARCHAR(80) COLLATE "C" NOT NULL,
    issuer TEXT NOT NULL,
    series TEXT NOT NULL,
    voucher_type BIGINT NOT NULL,
    voucher_number BIGINT NULL,
    fiscal_hash VARCHAR(80) COLLATE "C" NULL,
    original_hash VARCHAR(80) COLLATE "C" NULL,
    buyer_hash VARCHAR(80) COLLATE "C" NULL,
    voucher_date VARCHAR(80) COLLATE "C" NULL,
    total VARCHAR(80) COLLATE "C" NOT NULL,
    currency TEXT NOT NULL,
    revision BIGINT NOT NULL,
    state VARCHAR(80) COLLATE "C" NOT NULL,
    queue_position BIGINT NULL,
    deadline_ms BIGINT NOT NULL,
    change_number BIGINT NULL,
    authorization_code TEXT NULL,
    authorization_expires VARCHAR(80) COLLATE "C" NULL,
    qr TEXT NULL,
    findings TEXT NOT NULL,
    trail TEXT NOT NULL,
    created_us BIGINT NOT NULL,
    updated_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (document_hash)
);

CREATE UNIQUE INDEX talonario_documents_fiscal ON public.talonario_documents (fiscal_hash) WHERE fiscal_hash IS NOT NULL;

CREATE INDEX talonario_documents_queue ON public.talonario_documents (lane_hash, queue_position) WHERE queue_position IS NOT NULL;

CREATE INDEX talonario_documents_created ON public.talonario_documents (tenant_hash, created_us);

CREATE INDEX talonario_documents_changes ON public.talonario_documents (tenant_hash, change_number) WHERE change_number IS NOT NULL;

CREATE INDEX talonario_documents_original ON public.talonario_documents (original_hash) WHERE original_hash IS NOT NULL;

CREATE INDEX talonario_documents_states ON public.talonario_documents (tenant_hash, state, created_us, deadline_ms);

CREATE INDEX talonario_documents_dates ON public.talonario_documents (tenant_hash, voucher_date, created_us) WHERE voucher_date IS NOT NULL;

CREATE INDEX talonario_documents_buyers ON public.talonario_documents (buyer_hash, created_us) WHERE buyer_hash IS NOT NULL;

CREATE TABLE public.talonario_revisions (
    revision_id VARCHAR(80) COLLATE "C" NOT NULL,
    lane_hash VARCHAR(80) COLLATE "C" NOT NULL,
    total VARCHAR(80) COLLATE "C" NOT NULL,
    currency TEXT NOT NULL,
    given_number BIGINT NULL,
    given_date VARCHAR(80) COLLATE "C" NULL,
    canonical_version BIGINT NOT NULL,
    payload_hash VARCHAR(80) COLLATE "C" NOT NULL,
    payload TEXT NOT NULL,
    caller_input TEXT NOT NULL,
    PRIMARY KEY (revision_id)
);

CREATE TABLE public.talonario_series (
    series_hash VARCHAR(80) COLLATE "C" NOT NULL,
    environment VARCHAR(80) COLLATE "C" NOT NULL,
    issuer TEXT NOT NULL,
    series TEXT NOT NULL,
    voucher_type BIGINT NOT NULL,
    turn VARCHAR(80) COLLATE "C" NULL,
    lease_until_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    ledger TEXT NOT NULL,
    PRIMARY KEY (series_hash)
);

CREATE TABLE public.talonario_lanes (
    lane_hash VARCHAR(80) COLLATE "C" NOT NULL,
    sender_hash VARCHAR(80) COLLATE "C" NOT NULL,
    series_hash VARCHAR(80) COLLATE "C" NOT NULL,
    tenant_hash VARCHAR(80) COLLATE "C" NOT NULL,
    tenant TEXT NOT NULL,
    service TEXT NOT NULL,
    arrivals BIGINT NOT NULL,
    recorded BIGINT NOT NULL,
    due_ms BIGINT NULL,
    deadline_ms BIGINT NOT NULL,
    watching BIGINT NOT NULL,
    gather_until_ms BIGINT NOT NULL,
    gather_arrivals BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    findings TEXT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (lane_hash)
);

CREATE INDEX talonario_lanes_due ON public.talonario_lanes (due_ms) WHERE due_ms IS NOT NULL;

CREATE INDEX talonario_lanes_tenant ON public.talonario_lanes (tenant_hash);

CREATE TABLE public.talonario_history (
    history_id VARCHAR(80) COLLATE "C" NOT NULL,
    series_hash VARCHAR(80) COLLATE "C" NOT NULL,
    at_ms BIGINT NOT NULL,
    event VARCHAR(80) COLLATE "C" NOT NULL,
    who TEXT NULL,
    why TEXT NULL,
    reply TEXT NULL,
    PRIMARY KEY (history_id)
);

CREATE TABLE public.talonario_breakers (
    endpoint_hash VARCHAR(80) COLLATE "C" NOT NULL,
    endpoint TEXT NOT NULL,
    failures BIGINT NOT NULL,
    open_until_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (endpoint_hash)
);

CREATE TABLE public.talonario_counters (
    counter_hash VARCHAR(80) COLLATE "C" NOT NULL,
    last_number BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (counter_hash)
);

CREATE TABLE public.talonario_numbers (
    series_hash VARCHAR(80) COLLATE "C" NOT NULL,
    next_number BIGINT NOT NULL,
    paused BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (series_hash)
);

CREATE TABLE public.talonario_files (
    file_id VARCHAR(80) COLLATE "C" NOT NULL,
    content_hash VARCHAR(80) COLLATE "C" NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (file_id)
);

INSERT INTO public.talonario_invoicing_migrations (version, finished) VALUES (1, 1);

COMMIT;
