"""The options and output paths of a benchmark run."""

import os
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TARGET = (ROOT / os.environ.get("CARGO_TARGET_DIR", "target")).resolve()
WORK = TARGET / "benchmarks"
RESULTS = WORK / "results.json"
LANGUAGES = ("Rust", "CLI", "Python", "Kotlin", "Swift")


@dataclass(frozen=True)
class Options:
    profile: str
    build: bool
    languages: tuple[str, ...]
    seed: int
    scale: float
    stored: int

    def scale_count(self, count: int) -> int:
        return max(1, round(count * self.scale))
