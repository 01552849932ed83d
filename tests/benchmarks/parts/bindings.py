"""The per-call overhead of each binding, and the size of the library in an app."""

from collections.abc import Iterator

import programs
from drivers import Process
from options import Options
from rows import Row, build_maximum_row
from workspaces import Workspace

# Rounds are short, so the fastest one is not preempted and its wall time equals CPU time.
CALLS = 50


def measure_preview_us(name: str, options: Options) -> float:
    with Workspace(options) as workspace:
        driver = Process(name, workspace)
        # Several requests let the JVM's JIT warm up.
        responses = (
            driver.run_workload("preview", CALLS * options.scale_count(100), CALLS, lines=10)
            for _ in range(10)
        )
        return 1e3 * min(min(response.wall_ms) for response in responses) / CALLS


def run_bindings(options: Options) -> Iterator[Row]:
    rust = measure_preview_us("Rust", options)
    for name in options.languages:
        if name not in ("Rust", "CLI"):
            total_us = measure_preview_us(name, options)
            work = f"A 10-line `preview` from {name}, over Rust"
            yield build_maximum_row(work, "µs", total_us - rust, 100, {name: total_us, "Rust": rust})
    if "Kotlin" in options.languages:
        (library,) = programs.KOTLIN_LIBRARIES.glob("*/*")
        yield build_maximum_row("The library inside an app, stripped", "MB", library.stat().st_size / 1e6, 10)
