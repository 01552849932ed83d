"""Throughput in one series, with a simulated round trip to the authority."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import drivers
from options import Options
from rows import Row, build_maximum_row, build_minimum_row
from workspaces import Workspace

ROUND_TRIP_MS = 100
PROCESSES = 8
WRONG_NUMBER = 10016


def measure_contention(name: str, options: Options, sales_each: int) -> tuple[float, int]:
    """Returns the combined rate of several processes, and the count of error 10016."""
    with Workspace(options) as workspace, ThreadPoolExecutor(PROCESSES) as pool:
        active_drivers = [drivers.start_driver(name, workspace) for _ in range(PROCESSES)]
        workspace.control("set_latency_ms", ms=ROUND_TRIP_MS)
        initial_error_count, started = (
            workspace.control("error_count", code=WRONG_NUMBER),
            time.perf_counter(),
        )
        done = sum(
            pool.map(
                lambda driver: driver.run_workload("issue", options.scale_count(sales_each)).done,
                active_drivers,
            )
        )
        rate = done / (time.perf_counter() - started)
        assert len(workspace.control("vouchers")) == PROCESSES + done
        return rate, workspace.control("error_count", code=WRONG_NUMBER) - initial_error_count


def measure_call_rate(name: str, options: Options, call: str, sales: int) -> float:
    with Workspace(options) as workspace:
        driver = drivers.start_driver(name, workspace)
        workspace.control("set_latency_ms", ms=ROUND_TRIP_MS)
        response = driver.run_workload(call, sales, per_call=sales)
        assert workspace.control("error_count", code=WRONG_NUMBER) == 0
        return 1e3 * sales / response.median_ms


def run_race(options: Options) -> Iterator[Row]:
    rate, error_count = measure_contention("Python", options, 100)
    # The peers are slower, so they get fewer sales for a similar duration.
    peers = {name: measure_contention(name, options, 15) for name in ("@arcasdk/core", "zeep")}
    work = f"{PROCESSES} processes on one series"
    yield build_minimum_row(work, "a second", rate, 50, {name: result[0] for name, result in peers.items()})
    yield build_maximum_row(
        f"Error {WRONG_NUMBER} in that race",
        "times",
        error_count,
        0,
        {name: result[1] for name, result in peers.items()},
    )


def run_threads(options: Options) -> Iterator[Row]:
    rate = measure_call_rate("Rust", options, "threads", 64 * options.scale_count(100))
    yield build_minimum_row("64 threads on one series", "a second", rate, 400)


def run_bulk(options: Options) -> Iterator[Row]:
    sales = options.scale_count(50_000)
    for name in options.languages:
        yield build_minimum_row(
            f"{sales:,} in one series, {name}",
            "a second",
            measure_call_rate(name, options, "bulk", sales),
            2_000,
        )
