import os
from pathlib import Path

import pytest
from support import TAX_ID, build_arca_issuer, open_client, send_command

from talonario import Sandbox


@pytest.fixture(scope="session")
def identity():
    with Sandbox.start() as sandbox:
        return send_command(sandbox, "test_identity", tax_id=TAX_ID)


@pytest.fixture
def sandbox():
    with Sandbox.start(keep_requests=True) as sandbox:
        yield sandbox


@pytest.fixture
def directory(tmp_path, sandbox, identity):
    """The files that a process needs to issue against the sandbox."""
    (tmp_path / "issuer.crt").write_text(identity["certificate_pem"])
    (tmp_path / "issuer.key").write_text(identity["private_key_pem"])
    (tmp_path / "url").write_text(sandbox.url())
    return tmp_path


@pytest.fixture
def client(directory):
    with open_client(directory) as client:
        yield client


@pytest.fixture
def arca(client, directory):
    return client.arca(build_arca_issuer(directory))


@pytest.fixture(scope="session")
def wsdl_directory():
    """The directory of ARCA's official WSDLs."""
    if reference := os.environ.get("TALONARIO_REFERENCE"):
        return Path(reference, "arca/data/wsdl")
    assert os.environ.get("CI") != "true", "TALONARIO_REFERENCE must be set in CI"
    pytest.skip("TALONARIO_REFERENCE is not set")
