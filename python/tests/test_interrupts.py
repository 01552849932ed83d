"""Ctrl-C ends every call that uses the network."""

import inspect
import os
import signal
import socket
import threading
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from support import (
    ROOT,
    TIMEOUT_SECONDS,
    build_arca_issuer,
    build_invoice,
    build_sunat_issuer,
    open_client,
    read_output,
    send_command,
    start_python,
    wait_until,
)
from talonario._api import talonario as api

from talonario import Sandbox, SunatInvoice, SunatLine, Wait, _interrupts

posix = pytest.mark.skipif(os.name != "posix", reason="needs SIGINT")

# Far below the 30 s request timeout, and above the scheduling delays of a busy machine.
INTERRUPT_TIMEOUT_SECONDS = 5

MANIFEST = tomllib.loads((ROOT / "bindings/generator/manifest.toml").read_text("utf-8"))

# The issuer's `base_url` replaces the host, so only the path is used.
RAW_CALL_URL = "https://unused.afip.gov.ar/wsfev1/service.asmx"

AUTHORITY_CALLS = [
    "arca.credit('note', 'authorized')",
    "arca.revise('rejected', build_invoice())",
    "arca.resolve('rejected', Resolution.Adopt(number=2), 'Ana', 'it is in the portal')",
    "arca.taxpayer(TAX_ID)",
    "arca.taxpayers([TAX_ID])",
    "arca.queries().audit(1, 6)",
    "arca.queries().exchange_rate('USD')",
    "arca.queries().last_number(1, 6)",
    "arca.queries().points_of_sale()",
    "arca.queries().servers()",
    "arca.queries().table(next(iter(ArcaTable)))",
    "arca.queries().voucher(1, 6, 1)",
    f"arca.wsaa().call(ArcaCall(service='wsfe', url={RAW_CALL_URL!r}, action='', body='<a/>'))",
    "Doctor('sqlite:pos.db', keyring).examine_arca(build_arca_issuer('.'))",
    "Doctor('sqlite:pos.db', keyring).examine_sunat(build_sunat_issuer('.'))",
    "client.sunat(build_sunat_issuer('.')).flush()",
    "arca.issue('sale', build_invoice(), Wait(timeout_ms=0)); client.run_due()",
]


def list_manifest_calls(io_class: str) -> list[str]:
    return [
        f"{class_name}.{name}"
        for class_name, entries in MANIFEST["classes"].items()
        for name, entry in entries.items()
        if (entry if isinstance(entry, str) else entry["io"]) == io_class
    ]


@pytest.fixture
def unresponsive_server() -> Iterator[socket.socket]:
    """A listening socket that never replies."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(TIMEOUT_SECONDS)
        yield server


def assert_interrupted(directory: Path, call: str, wait_until_blocked: Callable[[], object]) -> None:
    """Runs `call` in a child process, and sends SIGINT once `wait_until_blocked` returns."""
    source = f"""
        import logging, signal
        logging.disable()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        shared, keyring = Cancellation(), Keyring.from_file_or_new("keyring")
        with open_client(".") as client:
            arca = client.arca(build_arca_issuer("."))
            try:
                {call}
            except KeyboardInterrupt:
                print("interrupted", shared.is_cancelled())
    """
    with start_python(directory, source) as process:
        # It may be an accepted connection, which must stay open.
        blocker = wait_until_blocked()
        process.send_signal(signal.SIGINT)
        process.wait(INTERRUPT_TIMEOUT_SECONDS)
        assert read_output(process) == "interrupted False\n"
    if isinstance(blocker, socket.socket):
        blocker.close()


def assert_interrupted_in_operation(directory: Path, sandbox: Sandbox, operation: str, call: str) -> None:
    send_command(sandbox, "script", operation=operation, kind={"delay_reply": {"ms": 60_000}})
    assert_interrupted(
        directory, call, lambda: wait_until(lambda: send_command(sandbox, "calls", operation=operation))
    )


@posix
@pytest.mark.parametrize(
    ("operation", "call"),
    [
        ("FECAESolicitar", "arca.issue('sale', build_invoice())"),
        ("FECAESolicitar", "arca.issue_many([ArcaSale(key='sale', invoice=build_invoice())])"),
        (
            "FECAESolicitar",
            "arca.issue('sale', build_invoice(), Wait(timeout_ms=0)); client.run_until_idle()",
        ),
        ("FECompUltimoAutorizado", "arca.issue('sale', build_invoice(), Wait(cancellation=shared))"),
    ],
)
def test_ctrl_c_during_wait_keeps_document_pending(
    directory: Path, sandbox: Sandbox, operation: str, call: str
) -> None:
    assert_interrupted_in_operation(directory, sandbox, operation, call)
    with open_client(directory) as client:
        arca = client.arca(build_arca_issuer(directory))
        assert arca.journal().get("sale").pending
        assert client.run_until_idle(Wait(timeout_ms=30_000)).pending == 0
        assert arca.issue("sale", build_invoice()).number == 1
    assert len(send_command(sandbox, "vouchers")) == 1


@posix
def test_ctrl_c_during_login_keeps_ticket_pending(directory: Path, sandbox: Sandbox) -> None:
    assert_interrupted_in_operation(
        directory, sandbox, "loginCms", "client.wsaa(build_login('.')).ticket('wsfe')"
    )
    with open_client(directory) as client:
        assert [status.state for status in client.tickets()] == ["pending"]


@posix
@pytest.mark.parametrize("call", AUTHORITY_CALLS)
def test_ctrl_c_with_unresponsive_authority_ends_call(
    directory: Path, sandbox: Sandbox, unresponsive_server: socket.socket, call: str
) -> None:
    with open_client(directory) as client:
        arca = client.arca(build_arca_issuer(directory))
        assert arca.issue("authorized", build_invoice()).deliverable
        send_command(sandbox, "script", operation="FECAESolicitar", kind={"refuse": {"code": 10015}})
        assert arca.issue("rejected", build_invoice()).state == "rejected"
        if "client.sunat" in call:
            lines = [SunatLine(description="Pan", quantity=2, unit_price="5.90")]
            invoice = SunatInvoice(series="B001", prices_include_tax=True, lines=lines)
            assert client.sunat(build_sunat_issuer(directory)).issue("boleta", invoice).pending
    (directory / "url").write_text(f"http://127.0.0.1:{unresponsive_server.getsockname()[1]}")
    assert_interrupted(directory, call, lambda: unresponsive_server.accept()[0])


@posix
@pytest.mark.parametrize(
    ("engine", "call"),
    [
        *((engine, "Talonario.open({url}, keyring)") for engine in ("postgres", "mysql", "sqlserver")),
        ("postgres", "Database({url}).status()"),
        ("postgres", "Database({url}).migrate()"),
        ("postgres", "Database('sqlite:pos.db').copy_to(Database({url}))"),
    ],
)
def test_ctrl_c_with_unresponsive_database_ends_call(
    directory: Path, unresponsive_server: socket.socket, engine: str, call: str
) -> None:
    url = f"{engine}://user:password@127.0.0.1:{unresponsive_server.getsockname()[1]}/erp?timeout_ms=60000"
    assert_interrupted(directory, call.format(url=repr(url)), lambda: unresponsive_server.accept()[0])


def is_run_on_main_thread(qualified_name: str, monkeypatch: pytest.MonkeyPatch) -> bool:
    """Calls a generated method with its C function replaced."""
    class_name, name = qualified_name.split(".")
    binding = (
        "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in class_name) + f"_{name}"
    )
    monkeypatch.setattr(api, binding, lambda *_: threading.current_thread())
    method = getattr(getattr(api, class_name), "__new__" if name == "new" else name)
    return method(*[None] * len(inspect.signature(method).parameters)) is threading.main_thread()


@pytest.mark.parametrize("qualified_name", list_manifest_calls("network"))
def test_network_call_runs_off_main_thread(qualified_name: str, monkeypatch: pytest.MonkeyPatch) -> None:
    assert not is_run_on_main_thread(qualified_name, monkeypatch)


# `Journal.subscribe` has no C function: it calls `DocumentFeed.new`.
@pytest.mark.parametrize("qualified_name", sorted({*list_manifest_calls("database")} - {"Journal.subscribe"}))
def test_database_call_runs_off_main_thread_only_with_server(
    qualified_name: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(_interrupts, "_uses_server_database", False)
    api.Database("sqlite:unused.db")
    assert is_run_on_main_thread(qualified_name, monkeypatch)
    api.Database("postgres://user@127.0.0.1/unused")
    assert not is_run_on_main_thread(qualified_name, monkeypatch)
