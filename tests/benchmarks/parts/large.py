"""Issues a very large input file, and benchmarks the resulting journal."""

import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median

import drivers
from options import WORK, Options
from programs import Command, build_binaries
from rows import Row, build_maximum_row, build_overhead_row
from workloads import Request, format_days_ago, format_json_lines, generate_carts, generate_keys
from workspaces import ENVIRONMENT, Workspace

ROUNDS = 9
QUERIES = ("status", "list --state rejected", "list --buyer 777", "list --number 777", "export")


def get_cache_directory(options: Options) -> Path:
    return WORK / f"journal-{options.stored}"


def measure_command(options: Options, directory: Path, arguments: str) -> tuple[float, float]:
    program = build_binaries(options) / "talonario"
    # Uses GNU time, because a direct child would inherit this process's peak memory.
    command: Command = ["time", "--format", "%M", "--output", "peak", program, *arguments.split()]
    started = time.perf_counter()
    subprocess.run(command, cwd=directory, env=ENVIRONMENT, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started, int((directory / "peak").read_text()) * 1024 / 1e6


def run_million(options: Options) -> Iterator[Row]:
    with Workspace(options) as workspace:
        sales = workspace.directory / "sales.jsonl"
        keys = (f"stored-{number}" for number in range(options.stored))
        with sales.open("w") as file:
            # Later dates are reserved for the other parts.
            file.writelines(
                format_json_lines(keys, generate_carts(options.seed, 1, carts=10_000), format_days_ago(4))
            )
        seconds, peak_mb = measure_command(options, workspace.directory, f"issue {sales.name} --json")
        sales.unlink()
        shutil.rmtree(get_cache_directory(options), ignore_errors=True)
        workspace.directory.rename(get_cache_directory(options))
    yield build_maximum_row(
        f"A file of {options.stored:,} through the command line: peak memory", "MB", peak_mb, 100
    )
    yield Row("Its rate, with no latency", "a second", options.stored / seconds)
    yield Row("Its journal", "MB", (get_cache_directory(options) / "journal.db").stat().st_size / 1e6)


def prepare_large_directory(options: Options) -> Path:
    if not get_cache_directory(options).exists():
        list(run_million(options))
    return get_cache_directory(options)


@contextmanager
def open_large_workspace(options: Options) -> Iterator[Workspace]:
    with Workspace(options, copy_of=prepare_large_directory(options)) as workspace:
        series = {"tax_id": "20111111112", "point_of_sale": 1, "voucher_type": 6}
        workspace.control("set_last_number", **series, number=options.stored)
        yield workspace


def measure_drain_ms(driver: drivers.Driver, request: Request) -> float:
    """The worker's time per sale of `request`, after recording them without sending."""
    sent = driver.workspace.control("calls", operation="FECAESolicitar")
    driver.send_request(replace(request, call="record"))
    assert driver.workspace.control("calls", operation="FECAESolicitar") == sent
    return driver.send_request(replace(request, call="worker")).median_ms / len(request.keys)


def run_stored(options: Options) -> Iterator[Row]:
    carts, queued = generate_carts(options.seed, 1), options.scale_count(1_000)
    measurements: dict[str, Callable[[drivers.Driver], float]] = {
        "`issue`": lambda driver: driver.run_workload("issue", options.scale_count(200)).median_ms,
        "The worker, a document": lambda driver: measure_drain_ms(
            driver, Request("worker", generate_keys(queued), carts, queued)
        ),
    }
    with Workspace(options) as empty, open_large_workspace(options) as large:
        active_drivers = [drivers.start_driver("Rust", workspace) for workspace in (empty, large)]
        for work, measure in measurements.items():
            rounds = [[measure(driver) for driver in active_drivers] for _ in range(ROUNDS)]
            empty_ms, large_ms = map(median, zip(*rounds, strict=True))
            yield build_overhead_row(
                f"{work}, with {options.stored:,} stored", "ms", large_ms, {"empty": empty_ms}, 1.5
            )


def run_queries(options: Options) -> Iterator[Row]:
    for query in QUERIES:
        seconds, peak_mb = measure_command(options, prepare_large_directory(options), query)
        work = f"`talonario {query}`, with {options.stored:,} stored"
        yield Row(work, "ms", seconds * 1e3, {"peak MB": peak_mb})
