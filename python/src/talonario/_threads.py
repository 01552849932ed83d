"""A thread pool for the main thread's calls, since starting a thread costs more than the rest of a call.

`concurrent.futures` would delay the interpreter's exit, and its pools do not survive a fork.
"""

import os
from collections.abc import Callable
from queue import SimpleQueue
from threading import Thread

_Action = Callable[[], None]
_JobQueue = SimpleQueue[tuple[_Action, _Action]]

_idle_queues: list[_JobQueue] = []

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle_queues.clear)


def submit_job(job: _Action, on_done: _Action) -> None:
    """Runs a job that raises nothing, if possible on another thread."""
    try:
        queue = _idle_queues.pop() if _idle_queues else _start_worker()
    except RuntimeError:
        # The interpreter is exiting, as in an `atexit` function, or the machine is out of threads.
        job()
        on_done()
    else:
        queue.put((job, on_done))


def _start_worker() -> _JobQueue:
    queue = _JobQueue()
    Thread(target=_run_jobs, args=[queue], name="talonario", daemon=True).start()
    return queue


def _run_jobs(queue: _JobQueue) -> None:
    while True:
        job, on_done = queue.get()
        job()
        # The job holds the caller's objects, which must not outlive the call.
        del job
        _idle_queues.append(queue)
        on_done()
