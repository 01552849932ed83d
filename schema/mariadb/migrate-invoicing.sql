-- Talonario on mariadb: invoicing, version 0 to 2.

CREATE TABLE IF NOT EXISTS talonario_invoicing_migrations (
    version BIGINT NOT NULL,
    finished BIGINT NOT NULL DEFAULT 1,
    PRIMARY KEY (version)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_breakers (
    endpoint_hash VARBINARY(80) NOT NULL,
    endpoint LONGTEXT NOT NULL,
    failures BIGINT NOT NULL,
    open_until_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    clock_offset_ms BIGINT NULL,
    clock_seen_ms BIGINT NULL,
    failed_submission_ms BIGINT NULL,
    PRIMARY KEY (endpoint_hash)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_documents (
    document_hash VARBINARY(96) NOT NULL,
    tenant_hash VARBINARY(96) NOT NULL,
    tenant LONGTEXT NOT NULL,
    document_key LONGTEXT NOT NULL,
    queue_hash VARBINARY(96) NOT NULL,
    service VARBINARY(80) NOT NULL,
    environment VARBINARY(80) NOT NULL,
    issuer LONGTEXT NOT NULL,
    series LONGTEXT NOT NULL,
    voucher_type BIGINT NOT NULL,
    voucher_number BIGINT NULL,
    fiscal_hash VARBINARY(96) NULL,
    buyer_hash VARBINARY(96) NULL,
    voucher_date VARBINARY(80) NULL,
    total VARBINARY(80) NOT NULL,
    currency LONGTEXT NOT NULL,
    revision BIGINT NOT NULL,
    revision_count BIGINT NOT NULL,
    state VARBINARY(80) NOT NULL,
    issuance VARBINARY(80) NOT NULL,
    was_in_doubt BIGINT NOT NULL,
    is_unacknowledged BIGINT NOT NULL,
    has_dependencies BIGINT NOT NULL,
    queue_position BIGINT NULL,
    deadline_ms BIGINT NOT NULL,
    change_number BIGINT NULL,
    authorization_code LONGTEXT NULL,
    authorization_expires VARBINARY(80) NULL,
    qr LONGBLOB NULL,
    findings LONGTEXT NOT NULL,
    event_count BIGINT NOT NULL,
    retries LONGTEXT NULL,
    created_us BIGINT NOT NULL,
    updated_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    checksum BIGINT NOT NULL,
    UNIQUE INDEX talonario_documents_by_fiscal (fiscal_hash),
    INDEX talonario_documents_by_queue (queue_hash, queue_position),
    INDEX talonario_documents_by_creation (tenant_hash, created_us),
    INDEX talonario_documents_by_change (tenant_hash, change_number),
    INDEX talonario_documents_by_state (tenant_hash, state, created_us, deadline_ms),
    INDEX talonario_documents_by_date (tenant_hash, voucher_date, created_us),
    INDEX talonario_documents_by_buyer (buyer_hash, created_us),
    PRIMARY KEY (document_hash)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_revisions (
    revision_id VARBINARY(96) NOT NULL,
    queue_hash VARBINARY(96) NOT NULL,
    total VARBINARY(80) NOT NULL,
    currency LONGTEXT NOT NULL,
    given_number BIGINT NULL,
    given_date VARBINARY(80) NULL,
    canonical_version BIGINT NOT NULL,
    payload_hash VARBINARY(96) NOT NULL,
    payload LONGBLOB NOT NULL,
    caller_input LONGBLOB NOT NULL,
    PRIMARY KEY (revision_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_document_events (
    event_id VARBINARY(96) NOT NULL,
    at_ms BIGINT NOT NULL,
    event VARBINARY(80) NOT NULL,
    state VARBINARY(80) NOT NULL,
    revision BIGINT NOT NULL,
    voucher_number BIGINT NULL,
    findings LONGTEXT NOT NULL,
    history_id VARBINARY(80) NULL,
    repeat_count BIGINT NOT NULL,
    PRIMARY KEY (event_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_history (
    history_id VARBINARY(80) NOT NULL,
    series_hash VARBINARY(96) NOT NULL,
    at_ms BIGINT NOT NULL,
    event VARBINARY(80) NOT NULL,
    who LONGTEXT NULL,
    why LONGTEXT NULL,
    reply LONGBLOB NULL,
    attachment_id VARBINARY(80) NULL,
    PRIMARY KEY (history_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_files (
    file_id VARBINARY(80) NOT NULL,
    content_hash VARBINARY(96) NOT NULL,
    attachment_id VARBINARY(80) NULL,
    content LONGBLOB NOT NULL,
    PRIMARY KEY (file_id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_series (
    series_hash VARBINARY(96) NOT NULL,
    environment VARBINARY(80) NOT NULL,
    issuer LONGTEXT NOT NULL,
    series LONGTEXT NOT NULL,
    voucher_type BIGINT NOT NULL,
    lease_token VARBINARY(80) NULL,
    lease_until_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    state LONGTEXT NOT NULL,
    PRIMARY KEY (series_hash)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_queues (
    queue_hash VARBINARY(96) NOT NULL,
    sender_hash VARBINARY(96) NOT NULL,
    series_hash VARBINARY(96) NOT NULL,
    tenant_hash VARBINARY(96) NOT NULL,
    tenant LONGTEXT NOT NULL,
    service LONGTEXT NOT NULL,
    arrival_count BIGINT NOT NULL,
    recorded_count BIGINT NOT NULL,
    due_ms BIGINT NULL,
    deadline_ms BIGINT NOT NULL,
    is_polling BIGINT NOT NULL,
    linger_until_ms BIGINT NOT NULL,
    linger_arrival_count BIGINT NOT NULL,
    failure_count BIGINT NOT NULL,
    findings LONGTEXT NOT NULL,
    version BIGINT NOT NULL,
    INDEX talonario_queues_by_due_time (due_ms),
    INDEX talonario_queues_by_tenant (tenant_hash),
    PRIMARY KEY (queue_hash)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_counters (
    counter_hash VARBINARY(96) NOT NULL,
    last_number BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (counter_hash)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_numbers (
    series_hash VARBINARY(96) NOT NULL,
    next_number BIGINT NOT NULL,
    paused BIGINT NOT NULL,
    min_next_number BIGINT NULL,
    closed BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (series_hash)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_dependencies (
    dependency_hash VARBINARY(96) NOT NULL,
    document_hash VARBINARY(96) NOT NULL,
    revision BIGINT NOT NULL,
    target_hash VARBINARY(96) NOT NULL,
    target_number BIGINT NOT NULL,
    kind VARBINARY(80) NOT NULL,
    INDEX talonario_dependencies_by_document (document_hash),
    INDEX talonario_dependencies_by_target (target_hash),
    PRIMARY KEY (dependency_hash)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_balances (
    document_hash VARBINARY(96) NOT NULL,
    credited LONGTEXT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (document_hash)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_operations (
    operation_hash VARBINARY(96) NOT NULL,
    tenant_hash VARBINARY(96) NOT NULL,
    tenant LONGTEXT NOT NULL,
    operation_key LONGTEXT NOT NULL,
    queue_hash VARBINARY(96) NOT NULL,
    service VARBINARY(80) NOT NULL,
    kind VARBINARY(80) NOT NULL,
    state VARBINARY(80) NOT NULL,
    queue_position BIGINT NULL,
    deadline_ms BIGINT NOT NULL,
    canonical_version BIGINT NOT NULL,
    payload_hash VARBINARY(96) NOT NULL,
    payload LONGBLOB NOT NULL,
    outcome LONGBLOB NULL,
    findings LONGTEXT NOT NULL,
    event_count BIGINT NOT NULL,
    retries LONGTEXT NULL,
    created_us BIGINT NOT NULL,
    updated_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    INDEX talonario_operations_by_queue (queue_hash, queue_position),
    INDEX talonario_operations_by_state (tenant_hash, state, created_us),
    PRIMARY KEY (operation_hash)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_metadata (
    property_name VARBINARY(80) NOT NULL,
    property_value LONGTEXT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (property_name)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_issuers (
    taxpayer_hash VARBINARY(96) NOT NULL,
    environment VARBINARY(80) NOT NULL,
    issuer LONGTEXT NOT NULL,
    tenant LONGTEXT NOT NULL,
    is_default BIGINT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (taxpayer_hash)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE talonario_remote_vouchers (
    fiscal_hash VARBINARY(96) NOT NULL,
    match_hash VARBINARY(96) NOT NULL,
    series LONGTEXT NOT NULL,
    state VARBINARY(80) NOT NULL,
    document_hash VARBINARY(96) NULL,
    voucher LONGBLOB NOT NULL,
    seen_ms BIGINT NOT NULL,
    version BIGINT NOT NULL,
    INDEX talonario_remote_vouchers_by_match (match_hash),
    INDEX talonario_remote_vouchers_by_document (document_hash),
    PRIMARY KEY (fiscal_hash)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

INSERT INTO talonario_invoicing_migrations (version, finished) VALUES (1, 1), (2, 1);
