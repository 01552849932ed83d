-- Talonario on mysql: tickets, version 0 to 1.

CREATE TABLE IF NOT EXISTS talonario_ticket_migrations (
    version BIGINT NOT NULL,
    finished BIGINT NOT NULL DEFAULT 1,
    PRIMARY KEY (version)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_tickets (
    ticket_hash VARBINARY(80) NOT NULL,
    certificate_hash VARBINARY(80) NOT NULL,
    endpoint LONGTEXT NOT NULL,
    service LONGTEXT NOT NULL,
    state VARBINARY(80) NOT NULL,
    fence VARBINARY(80) NOT NULL,
    lease_until_ms BIGINT NOT NULL,
    not_before_ms BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    findings LONGTEXT NOT NULL,
    expires_ms BIGINT NULL,
    key_id LONGTEXT NULL,
    sealed LONGTEXT NULL,
    updated_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (ticket_hash)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_ticket_decisions (
    decision_id VARBINARY(80) NOT NULL,
    ticket_hash VARBINARY(80) NOT NULL,
    at_ms BIGINT NOT NULL,
    action LONGTEXT NOT NULL,
    who LONGTEXT NOT NULL,
    why LONGTEXT NOT NULL,
    PRIMARY KEY (decision_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

INSERT INTO talonario_ticket_migrations (version, finished) VALUES (1, 1);
