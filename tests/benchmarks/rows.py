"""A result row: a measurement, its reference values and its target, formatted as Markdown."""

from dataclasses import dataclass, field


@dataclass
class Row:
    work: str
    unit: str
    ours: float | None
    references: dict[str, float] = field(default_factory=dict)
    ratio: float | None = None
    target: str = ""
    met: bool | None = None
    # The peer that `ratio` compares with, if it is a speedup.
    baseline: str | None = None


def build_speedup_row(
    work: str, unit: str, ours: float, peers: dict[str, float], factor: float, baseline: str = ""
) -> Row:
    """The target is a cost `factor` times lower than that of `baseline`, by default the best peer."""
    baseline = baseline or min(peers, key=peers.__getitem__)
    ratio = peers[baseline] / ours
    return Row(work, unit, ours, peers, ratio, f"ratio ≥ {factor:g}", ratio >= factor, baseline)


def build_overhead_row(work: str, unit: str, ours: float, floor: dict[str, float], factor: float) -> Row:
    """The target is a cost of at most `factor` times the sum of `floor`."""
    ratio = ours / sum(floor.values())
    return Row(work, unit, ours, floor, ratio, f"ratio ≤ {factor:g}", ratio <= factor)


def build_minimum_row(
    work: str, unit: str, ours: float, bound: float, peers: dict[str, float] | None = None
) -> Row:
    row = Row(work, unit, ours, peers or {}, None, f"≥ {bound:,}", ours >= bound)
    if peers:
        row.baseline = max(peers, key=peers.__getitem__)
        row.ratio = ours / peers[row.baseline]
    return row


def build_maximum_row(
    work: str, unit: str, ours: float, bound: float, references: dict[str, float] | None = None
) -> Row:
    return Row(work, unit, ours, references or {}, None, f"≤ {bound:,}", ours <= bound)


def format_number(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def format_cells(row: Row) -> dict[str, str]:
    first = {"Work": row.work, "Unit": row.unit}
    references = {name: format_number(value) for name, value in row.references.items()}
    if row.ours is None:
        return first | references
    return first | {
        "Talonario": format_number(row.ours),
        "Beside": "; ".join(f"{name} {value}" for name, value in references.items()),
        "Ratio": format_number(row.ratio),
        "Target": row.target,
        "Result": {True: "met", False: "**missed**", None: ""}[row.met],
    }


def format_table(rows: list[Row]) -> str:
    """Markdown, for `docs/speed.md`."""
    headings = list(format_cells(rows[0]))
    lines = [f"| {' | '.join(line)} |" for line in (headings, *(format_cells(row).values() for row in rows))]
    return "\n".join([lines[0], "|" + "---|" * len(headings), *lines[1:]])
