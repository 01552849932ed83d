"""The cost of building signed SUNAT documents and PDFs."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import median

from commits import measure_bare_commit_ms
from drivers import Process
from options import Options
from programs import SUNAT_SDK
from rows import Row, build_overhead_row, build_speedup_row
from workloads import Request, generate_carts, generate_keys
from workspaces import Workspace

ROUNDS = 5


def measure_medians_ms(*cases: tuple[Process, Request]) -> list[float]:
    """Interleaves the drivers, so that machine noise affects them equally."""
    rounds = [[driver.send_request(request).median_ms for driver, request in cases] for _ in range(ROUNDS)]
    return [median(times) for times in zip(*rounds, strict=True)]


def run_sunat(options: Options) -> Iterator[Row]:
    with Workspace(options) as workspace:
        ours, peer = Process("Rust", workspace), Process(SUNAT_SDK, workspace)
        for lines, sales, factor in ((1, 100, 10), (10, 100, 8), (500, 16, 6)):
            request = Request(
                "sunat_zip", generate_keys(options.scale_count(sales)), generate_carts(options.seed, lines)
            )
            our_ms, peer_ms = measure_medians_ms((ours, request), (peer, request))
            yield build_speedup_row(
                f"SUNAT: build, sign and zip, {lines}-line", "ms", our_ms, {SUNAT_SDK: peer_ms}, factor
            )

        signature = {
            "a signature": ours.run_workload("sunat_signature", options.scale_count(1_000)).median_ms
        }
        issue_ms = ours.run_workload("sunat_issue", options.scale_count(2_000)).median_ms
        floor = signature | {"a commit": measure_bare_commit_ms(workspace)}
        yield build_overhead_row("SUNAT: `issue`, from cart to durable", "ms", issue_ms, floor, 2)
        sales = options.scale_count(5_000)
        each_ms = ours.run_workload("sunat_bulk", sales, sales).cpu_ms / sales
        yield build_overhead_row("SUNAT: a document in bulk", "ms of CPU", each_ms, signature, 2.5)


def run_pdf(options: Options) -> Iterator[Row]:
    with Workspace(options) as workspace:
        ours, peer = Process("Python", workspace), Process("arca-factura-pdf", workspace)
        request = Request("render", generate_keys(options.scale_count(16)), generate_carts(options.seed, 10))
        ours.send_request(replace(request, call="issue"))
        our_ms, peer_ms = measure_medians_ms((ours, request), (peer, request))
        yield build_speedup_row("A 10-line PDF from Python", "ms", our_ms, {peer.name: peer_ms}, 10)
