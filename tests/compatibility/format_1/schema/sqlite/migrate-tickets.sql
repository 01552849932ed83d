-- Talonario on sqlite: tickets, version 0 to 1.

BEGIN IMMEDIATE;

CREATE TABLE IF NOT EXISTS talonario_ticket_migrations (
    version INTEGER NOT NULL,
    finished INTEGER NOT NULL DEFAULT 1,
    PRIMARY KEY (version)
);

CREATE TABLE talonario_tickets (
    ticket_hash TEXT NOT NULL,
    certificate_hash TEXT NOT NULL,
    endpoint TEXT NOT NULL,
    service TEXT NOT NULL,
    state TEXT NOT NULL,
    fence TEXT NOT NULL,
    lease_until_ms INTEGER NOT NULL,
    not_before_ms INTEGER NOT NULL,
    failures INTEGER NOT NULL,
    findings TEXT NOT NULL,
    expires_ms INTEGER NULL,
    key_id TEXT NULL,
    sealed TEXT NULL,
    updated_ms INTEGER NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (ticket_hash)
);

CREATE TABLE talonario_ticket_decisions (
    decision_id TEXT NOT NULL,
    ticket_hash TEXT NOT NULL,
    at_ms INTEGER NOT NULL,
    action TEXT NOT NULL,
    who TEXT NOT NULL,
    why TEXT NOT NULL,
    PRIMARY KEY (decision_id)
);

INSERT INTO talonario_ticket_migrations (version, finished) VALUES (1, 1);

COMMIT;
