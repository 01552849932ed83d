"""Measures the cost of a durable commit on this disk, and counts a journal's commits."""

import sqlite3
import sys
import time
from collections.abc import Callable
from contextlib import closing
from statistics import median
from timeit import repeat

from workspaces import Workspace


def measure_bare_commit_ms(workspace: Workspace, timer: Callable[[], float] = time.perf_counter) -> float:
    """The median time to commit one row in a separate database with the journal's settings."""
    with closing(sqlite3.connect(workspace.directory / "bare.db", isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (n INTEGER)")
        repeat_count = workspace.options.scale_count(3_000)
        return 1e3 * median(
            repeat(lambda: db.execute("INSERT INTO t VALUES (1)"), timer=timer, number=1, repeat=repeat_count)
        )


def count_commits(workspace: Workspace) -> int:
    """Reads the commit counter in the header of the WAL index, which exists while the journal is open."""
    return int.from_bytes((workspace.directory / "journal.db-shm").read_bytes()[8:12], sys.byteorder)
