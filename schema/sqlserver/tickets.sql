-- Talonario on sqlserver: the present tables.
-- To create them use a migration, since tables with no history are refused.

CREATE TABLE dbo.talonario_tickets (
    ticket_hash NVARCHAR(80) NOT NULL,
    certificate_hash NVARCHAR(80) NOT NULL,
    endpoint NVARCHAR(MAX) NOT NULL,
    service NVARCHAR(MAX) NOT NULL,
    state NVARCHAR(80) NOT NULL,
    fence NVARCHAR(80) NOT NULL,
    lease_until_ms BIGINT NOT NULL,
    not_before_ms BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    findings NVARCHAR(MAX) NOT NULL,
    expires_ms BIGINT NULL,
    key_id NVARCHAR(MAX) NULL,
    sealed NVARCHAR(MAX) NULL,
    updated_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (ticket_hash)
);

CREATE TABLE dbo.talonario_ticket_decisions (
    decision_id NVARCHAR(80) NOT NULL,
    ticket_hash NVARCHAR(80) NOT NULL,
    at_ms BIGINT NOT NULL,
    action NVARCHAR(MAX) NOT NULL,
    who NVARCHAR(MAX) NOT NULL,
    why NVARCHAR(MAX) NOT NULL,
    PRIMARY KEY (decision_id)
);
