"""The request loop of a Python benchmark driver, ours or a peer's. `docs/speed.md` describes the requests."""

import json
import sys
import time
from collections.abc import Callable, Mapping
from itertools import cycle
from typing import Any

InvoiceLines = list[dict[str, str]]


def serve_requests(
    build_input: Callable[[str, InvoiceLines, str], Any], calls: Mapping[str, Callable[[list[Any]], int]]
) -> None:
    """`build_input` converts a key, invoice lines and a day to the library's input, and is not timed."""
    for text in sys.stdin:
        request = json.loads(text)
        call, batch_size = calls[request["call"]], request["per_call"]
        keyed_lines = zip(request["keys"], cycle(request["carts"]))
        inputs = [build_input(key, lines, request["day"]) for key, lines in keyed_lines]
        wall_ms, done_count, cpu_before = [], 0, time.process_time()
        for first in range(0, len(inputs), batch_size):
            started = time.perf_counter()
            done_count += call(inputs[first : first + batch_size])
            wall_ms.append((time.perf_counter() - started) * 1e3)
        cpu = time.process_time()
        times = {"wall_ms": wall_ms, "cpu_ms": (cpu - cpu_before) * 1e3, "cpu_since_start_ms": cpu * 1e3}
        print(json.dumps({**times, "done": done_count}), flush=True)
