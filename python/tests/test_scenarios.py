"""The scenarios that every language runs, through Python's typed records."""

import json
import re
from dataclasses import asdict, is_dataclass
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import get_args, get_origin, get_type_hints

import pytest
from support import ROOT, build_arca_issuer, build_sunat_issuer

from talonario import TalonarioError

SCENARIOS = sorted((ROOT / "tests/scenarios").glob("*.json"))


def convert_value(plain, hint):
    """Converts JSON data to the type `hint`."""
    if plain is None:
        return None
    if get_origin(hint) is list:
        return [convert_value(item, get_args(hint)[0]) for item in plain]
    if alternatives := get_args(hint):
        return convert_value(plain, alternatives[0])
    if is_dataclass(hint):
        return hint(**convert_fields(plain, hint))
    if hint is date:
        return date.fromisoformat(plain)
    return hint(plain) if issubclass(hint, Decimal | Enum) else plain


def convert_fields(plain, owner):
    hints = get_type_hints(owner)
    return {name: convert_value(value, hints[name]) for name, value in plain.items()}


def to_json(result):
    return json.loads(
        json.dumps(result, default=lambda item: asdict(item) if is_dataclass(item) else str(item))
    )


def matches(actual, expected):
    if isinstance(expected, dict):
        return isinstance(actual, dict) and all(
            matches(actual.get(key), item) for key, item in expected.items()
        )
    if isinstance(expected, list):
        has_same_length = isinstance(actual, list) and len(actual) == len(expected)
        return has_same_length and all(map(matches, actual, expected, strict=True))
    return actual is not None if expected == "*" else type(actual) is type(expected) and actual == expected


def run_step(objects, call, arguments):
    method = next(getattr(item, call) for item in objects if hasattr(item, call))
    if call == "control":
        return {"expect": json.loads(method(json.dumps(arguments["command"])))}
    seek = arguments.pop("seek", None)
    try:
        result = method(**convert_fields(arguments, method))
        return {"expect": seek.encode() in result if seek else to_json(result)}
    except TalonarioError as error:
        kind = re.sub(r"\B(?=[A-Z])", "_", type(error).__name__).lower()
        return {"error": {"kind": kind, "findings": to_json(error.findings)}}


def test_scenario_files_exist():
    assert SCENARIOS


@pytest.mark.parametrize("path", SCENARIOS, ids=lambda path: path.stem)
def test_scenario_returns_expected_results(path, client, directory, sandbox):
    scenario = json.loads(path.read_text(encoding="utf-8"))
    if scenario.get("authority") == "sunat":
        issuer = client.sunat(build_sunat_issuer(directory))
        objects = [issuer]
    else:
        settings = {name: scenario.get(name) for name in ("vat_status", "contingency_point_of_sale")}
        issuer = client.arca(build_arca_issuer(directory, **settings))
        objects = [issuer, issuer.queries()]
    for number, step in enumerate(scenario["steps"], 1):
        outcome = "error" if "error" in step else "expect"
        call, expected = step.pop("call"), step.pop(outcome)
        result = run_step([*objects, issuer.journal(), client, sandbox], call, step)
        assert outcome in result, f"step {number}: {result}"
        assert matches(result[outcome], expected), f"step {number}: {result} is not {expected}"
