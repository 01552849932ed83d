-- Talonario on mariadb: invoicing, version 0 to 1.

CREATE TABLE IF NOT EXISTS talonario_invoicing_migrations (
    version BIGINT NOT NULL,
    finished BIGINT NOT NULL DEFAULT 1,
    PRIMARY KEY (version)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_documents (
    document_hash VARBINARY(80) NOT NULL,
    tenant_hash VARBINARY(80) NOT NULL,
    tenant LONGTEXT NOT NULL,
    document_key LONGTEXT NOT NULL,
    lane_hash VARBINARY(80) NOT NULL,
    environment VARBINARY(80) NOT NULL,
    issuer LONGTEXT NOT NULL,
    series LONGTEXT NOT NULL,
    voucher_type BIGINT NOT NULL,
    voucher_number BIGINT NULL,
    fiscal_hash VARBINARY(80) NULL,
    original_hash VARBINARY(80) NULL,
    buyer_hash VARBINARY(80) NULL,
    voucher_date VARBINARY(80) NULL,
    total VARBINARY(80) NOT NULL,
    currency LONGTEXT NOT NULL,
    revision BIGINT NOT NULL,
    state VARBINARY(80) NOT NULL,
    queue_position BIGINT NULL,
    deadline_ms BIGINT NOT NULL,
    change_number BIGINT NULL,
    authorization_code LONGTEXT NULL,
    authorization_expires VARBINARY(80) NULL,
    qr LONGTEXT NULL,
    findings LONGTEXT NOT NULL,
    trail LONGTEXT NOT NULL,
    created_us BIGINT NOT NULL,
    updated_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    UNIQUE INDEX talonario_documents_fiscal (fiscal_hash),
    INDEX talonario_documents_queue (lane_hash, queue_position),
    INDEX talonario_documents_created (tenant_hash, created_us),
    INDEX talonario_documents_changes (tenant_hash, change_number),
    INDEX talonario_documents_original (original_hash),
    INDEX talonario_documents_states (tenant_hash, state, created_us, deadline_ms),
    INDEX talonario_documents_dates (tenant_hash, voucher_date, created_us),
    INDEX talonario_documents_buyers (buyer_hash, created_us),
    PRIMARY KEY (document_hash)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_revisions (
    revision_id VARBINARY(80) NOT NULL,
    lane_hash VARBINARY(80) NOT NULL,
    total VARBINARY(80) NOT NULL,
    currency LONGTEXT NOT NULL,
    given_number BIGINT NULL,
    given_date VARBINARY(80) NULL,
    canonical_version BIGINT NOT NULL,
    payload_hash VARBINARY(80) NOT NULL,
    payload LONGTEXT NOT NULL,
    caller_input LONGTEXT NOT NULL,
    PRIMARY KEY (revision_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_series (
    series_hash VARBINARY(80) NOT NULL,
    environment VARBINARY(80) NOT NULL,
    issuer LONGTEXT NOT NULL,
    series LONGTEXT NOT NULL,
    voucher_type BIGINT NOT NULL,
    turn VARBINARY(80) NULL,
    lease_until_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    ledger LONGTEXT NOT NULL,
    PRIMARY KEY (series_hash)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_lanes (
    lane_hash VARBINARY(80) NOT NULL,
    sender_hash VARBINARY(80) NOT NULL,
    series_hash VARBINARY(80) NOT NULL,
    tenant_hash VARBINARY(80) NOT NULL,
    tenant LONGTEXT NOT NULL,
    service LONGTEXT NOT NULL,
    arrivals BIGINT NOT NULL,
    recorded BIGINT NOT NULL,
    due_ms BIGINT NULL,
    deadline_ms BIGINT NOT NULL,
    watching BIGINT NOT NULL,
    gather_until_ms BIGINT NOT NULL,
    gather_arrivals BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    findings LONGTEXT NOT NULL,
    version BIGINT NOT NULL,
    INDEX talonario_lanes_due (due_ms),
    INDEX talonario_lanes_tenant (tenant_hash),
    PRIMARY KEY (lane_hash)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_history (
    history_id VARBINARY(80) NOT NULL,
    series_hash VARBINARY(80) NOT NULL,
    at_ms BIGINT NOT NULL,
    event VARBINARY(80) NOT NULL,
    who LONGTEXT NULL,
    why LONGTEXT NULL,
    reply LONGTEXT NULL,
    PRIMARY KEY (history_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_breakers (
    endpoint_hash VARBINARY(80) NOT NULL,
    endpoint LONGTEXT NOT NULL,
    failures BIGINT NOT NULL,
    open_until_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (endpoint_hash)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_counters (
    counter_hash VARBINARY(80) NOT NULL,
    last_number BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (counter_hash)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_numbers (
    series_hash VARBINARY(80) NOT NULL,
    next_number BIGINT NOT NULL,
    paused BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (series_hash)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_files (
    file_id VARBINARY(80) NOT NULL,
    content_hash VARBINARY(80) NOT NULL,
    content LONGTEXT NOT NULL,
    PRIMARY KEY (file_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

INSERT INTO talonario_invoicing_migrations (version, finished) VALUES (1, 1);
