-- Talonario on sqlserver: tickets, version 0 to 1.

SET XACT_ABORT ON;
SET QUOTED_IDENTIFIER ON;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
BEGIN TRANSACTION;
EXEC sp_getapplock @Resource = 'talonario', @LockMode = 'Exclusive', @LockTimeout = -1;

IF OBJECT_ID('dbo.talonario_ticket_migrations') IS NULL
CREATE TABLE dbo.talonario_ticket_migrations (
    version BIGINT NOT NULL,
    finished BIGINT NOT NULL DEFAULT 1,
    PRIMARY KEY (version)
);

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

INSERT INTO dbo.talonario_ticket_migrations (version, finished) VALUES (1, 1);

COMMIT;
