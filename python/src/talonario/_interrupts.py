"""Lets Ctrl-C end a blocking call.

Python runs signal handlers on the main thread, and never inside a C call. So the main thread passes such a
call to a worker thread, and waits for it in Python.
"""

import sys
import threading
from collections.abc import Callable
from typing import Any

from . import _threads
from ._api import talonario as api

# The main thread polls, because Windows does not interrupt a lock.
_POLL_SECONDS = 0.025
# How long an interrupted call has to return before the exception propagates without it.
_GRACE_SECONDS = 0.5

# Cancellations that were never cancelled, for reuse.
_unused_cancellations: list[api.Cancellation] = []

# Until the process names a server database, database calls are local and skip the cost of a thread switch.
_uses_server_database = False


def register_database(database: object) -> None:
    """Records whether `database` is a server's URL. A path object always means SQLite."""
    global _uses_server_database
    if isinstance(database, str) and not database.strip().startswith("sqlite:"):
        _uses_server_database = True


def call_database[T](function: Callable[..., T], *arguments: Any) -> T:
    """Calls a function that uses the network only if the database is a server."""
    return call_interruptible(function, *arguments) if _uses_server_database else function(*arguments)


def call_interruptible[T](function: Callable[..., T], *arguments: Any) -> T:
    """Calls a function that cannot be cancelled. After an interrupt it runs on, and its result is dropped."""
    if not _can_receive_signals():
        return function(*arguments)
    return _run_on_worker(lambda: function(*arguments), lambda: None, lambda: None)


def call_cancellable[T](function: Callable[..., T], *arguments: Any) -> T:
    """Calls a function whose last argument is a `Wait`, which an interrupt cancels."""
    wait = api.Wait() if arguments[-1] is None else arguments[-1]
    is_valid = isinstance(wait, api.Wait) and isinstance(wait.cancellation, api.Cancellation | None)
    if not is_valid or not _can_receive_signals():
        return function(*arguments)

    # Other calls may share the caller's cancellation, so an interrupt cancels a private one.
    shared = wait.cancellation
    private = _unused_cancellations.pop() if _unused_cancellations else api.Cancellation()
    private_wait = api.Wait(timeout_ms=wait.timeout_ms, cancellation=private)

    def propagate_cancellation() -> None:
        if shared is not None and shared.is_cancelled():
            private.cancel()

    result = _run_on_worker(
        lambda: function(*arguments[:-1], private_wait), propagate_cancellation, private.cancel
    )
    if shared is None:
        _unused_cancellations.append(private)
    return result


def _can_receive_signals() -> bool:
    # No other thread runs once the interpreter is finalizing.
    return threading.get_ident() == threading.main_thread().ident and not sys.is_finalizing()


def _run_on_worker[T](
    call: Callable[[], T], on_poll: Callable[[], None], on_interrupt: Callable[[], None]
) -> T:
    results: list[T] = []
    errors: list[BaseException] = []
    running = threading.Lock()

    def run_call() -> None:
        try:
            results.append(call())
        except BaseException as error:
            errors.append(error)

    on_poll()
    running.acquire()
    try:
        _threads.submit_job(run_call, running.release)
        while not running.acquire(timeout=_POLL_SECONDS):
            on_poll()
    except BaseException:
        on_interrupt()
        running.acquire(timeout=_GRACE_SECONDS)
        raise
    if errors:
        raise errors.pop()
    return results.pop()
