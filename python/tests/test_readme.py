"""The README's examples are excerpts of programs that the suites run."""

import re

import pytest
from support import ROOT


def strip_lines(text):
    return "\n".join(line.strip() for line in text.splitlines())


@pytest.mark.parametrize(
    ("language", "example"),
    [
        ("python", "python/examples/checkout.py"),
        ("kotlin", "kotlin/example/src/main/kotlin/Checkout.kt"),
        ("swift", "swift/example/Sources/main.swift"),
    ],
)
def test_readme_example_is_excerpt_of_program(language, example):
    [block] = re.findall(f"```{language}\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    assert strip_lines(block) in strip_lines((ROOT / example).read_text("utf-8"))
