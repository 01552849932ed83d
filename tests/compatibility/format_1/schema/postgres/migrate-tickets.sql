-- Talonario on postgres: tickets, version 0 to 1.

BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT pg_advisory_xact_lock(hashtext('talonario'));

CREATE TABLE IF NOT EXISTS public.talonario_ticket_migrations (
    version BIGINT NOT NULL,
    finished BIGINT NOT NULL DEFAULT 1,
    PRIMARY KEY (version)
);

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

INSERT INTO public.talonario_ticket_migrations (version, finished) VALUES (1, 1);

COMMIT;
