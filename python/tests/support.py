"""Helpers for the tests and for their child processes."""

import json
import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager
from pathlib import Path

from talonario import (
    ArcaInvoice,
    ArcaIssuer,
    ArcaLine,
    ArcaLogin,
    Certificate,
    Keyring,
    Options,
    SunatCredentials,
    SunatIssuer,
    Talonario,
    Timing,
)

TAX_ID = "20111111112"
ROOT = Path(__file__).parents[2]
FAST_OPTIONS = Options(timing=Timing(backoff_base_ms=20, backoff_max_ms=100, breaker_cooldown_ms=100))
TIMEOUT_SECONDS = 30


def build_line(**changes):
    return ArcaLine(**{"description": "Café", "quantity": 2, "unit_price": "2500.00", "vat": "21"} | changes)


def build_invoice(**changes):
    return ArcaInvoice(**{"point_of_sale": 1, "prices_include_tax": True, "lines": [build_line()]} | changes)


def send_command(sandbox, command, **fields):
    return json.loads(sandbox.control(json.dumps({"command": command, **fields})))["ok"]


def open_client(directory):
    return Talonario.open(
        Path(directory, "pos.db"), Keyring.from_file_or_new(Path(directory, "keyring")), FAST_OPTIONS
    )


def build_arca_issuer(directory, **changes):
    """Builds the issuer that the `directory` fixture has set up."""
    settings = {
        "tax_id": TAX_ID,
        "name": "Almacén Ejemplo",
        "address": "Calle Ejemplo 123",
        "vat_status": "registered",
        "certificate": Certificate.from_files(Path(directory, "issuer.crt"), Path(directory, "issuer.key")),
        "environment": "sandbox",
        "base_url": Path(directory, "url").read_text(),
    }
    return ArcaIssuer(**settings | changes)


def build_sunat_issuer(directory, password="MODDATOS", client_id=None, client_secret=None):
    arca = build_arca_issuer(directory)
    return SunatIssuer(
        tax_id="20000000001",
        name="Ferretería Ejemplo",
        address="Av. Ejemplo 123",
        certificate=arca.certificate,
        credentials=SunatCredentials("MODDATOS", password, client_id, client_secret),
        environment="sandbox",
        base_url=arca.base_url,
    )


def build_login(directory):
    settings = build_arca_issuer(directory)
    return ArcaLogin(certificate=settings.certificate, environment="sandbox", base_url=settings.base_url)


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"the condition is still false after {TIMEOUT_SECONDS} s"
        time.sleep(0.01)


@contextmanager
def start_process(directory, *command):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, cwd=directory, encoding="utf-8", **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def start_python(directory, source):
    """Runs Python source in a new interpreter, with these helpers and the package imported."""
    prelude = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n"
    prelude += "from support import *\nfrom talonario import *\n"
    return start_process(directory, sys.executable, "-u", "-c", prelude + textwrap.dedent(source))


def read_output(process):
    """Waits for a successful exit, and returns the standard output."""
    stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
    assert (process.returncode, stderr) == (0, ""), (process.returncode, stderr)
    return stdout
