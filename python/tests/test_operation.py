"""The worker, subscriptions, cancellation, tickets and the log."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from queue import SimpleQueue
from threading import Event, Timer

import pytest
from support import (
    TAX_ID,
    TIMEOUT_SECONDS,
    build_arca_issuer,
    build_invoice,
    build_login,
    open_client,
    send_command,
    wait_until,
)

from talonario import ArcaSale, Cancellation, NotAllowed, Resolution, Wait

RECORD_ONLY = Wait(timeout_ms=0)


def test_worker_drains_outbox_and_notifies_listener(client, arca):
    received = SimpleQueue()
    with arca.journal().subscribe(received.put):
        assert arca.issue("sale", build_invoice(), RECORD_ONLY).pending
        client.start_worker()
        document = received.get(timeout=TIMEOUT_SECONDS)
        client.stop_worker()
    assert document.deliverable
    assert arca.journal().changes().documents == arca.journal().list() == [document]
    assert arca.journal().history("sale")[-1].state == "authorized"
    assert client.run_due().pending == 0


def test_listener_exception_is_logged_and_subscription_continues(arca, caplog):
    received = []
    with arca.journal().subscribe(lambda document: received.append(document.key) or 1 / 0):
        arca.issue("first", build_invoice())
        arca.issue("second", build_invoice())
        wait_until(lambda: received == ["first", "second"])
        wait_until(lambda: caplog.text.count("ZeroDivisionError: ") == 2)


def test_cancelled_subscription_stops_notifications(arca):
    received, cancelled = [], Event()
    with arca.journal().subscribe(lambda document: received.append(document.key) or cancelled.wait()):
        arca.issue_many([ArcaSale(key=key, invoice=build_invoice()) for key in ("first", "second")])
        wait_until(lambda: received)
    cancelled.set()
    time.sleep(0.3)
    assert received == ["first"]


def test_blocking_call_releases_gil(arca, sandbox):
    # The timer can end the wait only if Python runs meanwhile.
    send_command(sandbox, "script", operation="FECAESolicitar", kind={"delay_reply": {"ms": 20_000}})
    wait = Wait(cancellation=Cancellation(), timeout_ms=60_000)
    Timer(0.2, wait.cancellation.cancel).start()
    with ThreadPoolExecutor() as pool:
        future = pool.submit(arca.issue, "on another thread", build_invoice(), wait)
        assert arca.issue("on the main thread", build_invoice(), wait).pending
        assert future.result().pending


def test_issue_from_many_threads_assigns_distinct_numbers(arca):
    with ThreadPoolExecutor(8) as pool:
        numbers = pool.map(lambda key: arca.issue(str(key), build_invoice()).number, range(40))
    assert sorted(numbers) == list(range(1, 41))


def test_resolve_with_declared_voucher_authorizes_document(arca, sandbox):
    send_command(sandbox, "script", operation="FECAESolicitar", kind={"refuse": {"code": 10015}})
    assert arca.issue("sale", build_invoice()).state == "rejected"
    with pytest.raises(NotAllowed):
        arca.resolve("sale", Resolution.Keep(), "Ana", "a mistake")
    voucher = send_command(
        sandbox, "add_voucher", tax_id=TAX_ID, point_of_sale=1, voucher_type=6, total="5000.00"
    )
    assert arca.issue("later", build_invoice(discount=1)).number == 2
    day, code = date.fromisoformat(voucher["date"]), voucher["authorization_code"]
    seen = Resolution.Declare(number=1, date=day, authorization_code=code, authorization_expires=day)
    document = arca.resolve("sale", seen, "Ana", "it is in the portal")
    assert (document.state, document.date, document.authorization_code) == ("authorized", day, code)
    assert arca.journal().history("sale")[-1].who == "Ana"


def test_ticket_is_stored_and_reset_is_recorded(client, directory):
    wsaa = client.wsaa(build_login(directory))
    ticket = wsaa.ticket("wsfe")
    [status] = client.tickets()
    assert (status.state, status.expires_at) == ("stored", ticket.expires_at())
    assert client.rotate_tickets() == 0
    wsaa.reset_ticket("wsfe", "Ana", "a new certificate")
    assert [decision.action for decision in client.tickets()[0].decisions] == ["reset"]


def test_context_manager_exit_closes_client(directory):
    with open_client(directory) as client:
        arca = client.arca(build_arca_issuer(directory))
    with pytest.raises(NotAllowed, match="closed"):
        arca.issue("sale", build_invoice())


def test_library_log_is_forwarded_to_logging(arca, caplog):
    with caplog.at_level(logging.INFO, logger="talonario"):
        arca.issue("sale", build_invoice())
        wait_until(lambda: caplog.records)
    assert caplog.record_tuples[0][:2] == ("talonario", logging.INFO)
    assert "logging in to WSAA" in caplog.messages[0]


def test_failure_and_recovery_are_each_logged(arca, sandbox, caplog):
    arca.issue("before", build_invoice())
    send_command(sandbox, "script", operation="FECAESolicitar", kind="drop_reply")
    with caplog.at_level(logging.INFO, logger="talonario"):
        assert arca.issue("sale", build_invoice()).deliverable
        wait_until(lambda: "documents are moving again" in caplog.text)
    assert caplog.text.count("documents are waiting") == 1
