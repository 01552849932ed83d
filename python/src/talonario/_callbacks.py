"""Settled documents and log lines, fetched from the library by Python threads."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
lazy import logging

from ._api import talonario as api

_LEVELS = {"debug": 10, "info": 20, "warning": 30, "error": 40}

# The process and the level for which the log is being forwarded.
_forwarding_state: tuple[int, int] | None = None


def journal_subscribe(journal: api.Journal, listener: Callable[[api.Document], object]) -> api.Subscription:
    if not callable(listener):
        raise TypeError(f"listener: expected a function, not {type(listener).__name__}")
    feed = api.DocumentFeed(journal)
    _start_consumer(feed.next, listener)
    return feed.get_subscription()


def forward_logs() -> None:
    """Restarts log forwarding after a fork or a change of level. Runs before each network call."""
    global _forwarding_state
    state = (
        os.getpid(),
        _get_logger().getEffectiveLevel() if "logging" in sys.modules else _LEVELS["warning"],
    )
    if state != _forwarding_state:
        _forwarding_state = state
        min_level = next((name for name, level in _LEVELS.items() if level >= state[1]), "error")
        # No thread starts while the interpreter exits, and a call must not fail because logging does.
        with suppress(RuntimeError):
            _start_consumer(
                api.LogFeed(min_level).next, lambda line: _get_logger().log(_LEVELS[line.level], line.message)
            )


@cache
def _get_logger() -> logging.Logger:
    # `logging` is slow to import, so the import waits for the first message.
    return logging.getLogger("talonario")


def _start_consumer[T](fetch: Callable[[], T | None], handle: Callable[[T], object]) -> None:
    def consume_feed() -> None:
        while (item := fetch()) is not None:
            try:
                handle(item)
            except Exception:
                _get_logger().exception("listener raised an exception")

    threading.Thread(target=consume_feed, name="talonario", daemon=True).start()
