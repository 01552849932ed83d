#!/usr/bin/env python3
"""Mutation tests: applies each mutation to a copy of the source, and expects the simulation to fail.

Arguments select mutations by substring. `--check` only verifies that each pattern still matches.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
SEED_COUNT = 20_000

# Each mutation's description, and its edits: a file under core/src, a pattern and its replacement.
MUTATIONS = {
    "other input under a used key is accepted": [
        ("journal/recording/idempotency.rs", "Some(path) => field = path,", "Some(_) => return Ok(()),"),
    ],
    "one voucher may have two keys": [
        ("store/schema/definition.rs", "columns, is_unique: true", "columns, is_unique: false"),
        ("journal/sequence/resolution.rs", "get_fiscal_id(number))?", "get_fiscal_id(-1))?"),
    ],
    "a commit with an unknown outcome is treated as successful": [
        (
            "store/transaction.rs",
            "connection.commit().map(|()| result)",
            "connection.commit().or_else(|_| connection.rollback()).map(|()| result)",
        ),
    ],
    "an attempt that lost its lease still writes": [
        ("journal/dispatch/attempt.rs", "series.lease_token.as_deref() == Some(lease_token)", "true"),
    ],
    "a late authorization response is discarded": [
        (
            "journal/sequence/responses.rs",
            "            apply_late_result(series, policy, result, batch);",
            "",
        ),
    ],
    "an unanswered request is treated as not sent": [
        (
            "journal/dispatch/request_error.rs",
            "Unanswered(_) => RequestErrorKind::Unanswered",
            "Unanswered(_) => RequestErrorKind::Unreachable",
        ),
    ],
    "the request of a crashed process is discarded": [
        ("journal/sequence/planning.rs", "mark_unknown(series, batch);", "drop(batch);"),
    ],
    "a document with an unknown outcome is resent without a query": [
        (
            "journal/sequence/planning.rs",
            "(has_unanswered ||",
            "(has_unanswered && series.list_queued().is_empty() ||",
        ),
    ],
    "a voucher is adopted without comparing it": [
        (
            "arca/invoice/payload.rs",
            "get_required_fields(self) == get_required_fields(copy)",
            "true || get_required_fields(self) == get_required_fields(copy)",
        ),
    ],
    "a document with an unknown outcome is renumbered": [
        ("journal/sequence/planning.rs", "build_resend(series, policy, today);", "SubmittedBatch::new();"),
    ],
    "reconciliation of a hidden voucher never times out": [
        ("journal/sequence/state.rs", "TIMEOUT_MS: i64 = 3_600_000", "TIMEOUT_MS: i64 = i64::MAX"),
    ],
    "a lagging query is not repeated": [
        ("journal/sequence/state.rs", "TIMEOUT_MS: i64 = 3_600_000", "TIMEOUT_MS: i64 = 0"),
    ],
    "the last number skips unchecked numbers": [
        (
            "journal/sequence/planning.rs",
            "return Some(SequenceRequest::LookUp(",
            "super::reconciliation::skip_foreign_vouchers(series, remote_last); _ = ((",
        ),
    ],
    "documents after a rejected one are rejected too": [
        ("arca/invoice/wsfe/reply.rs", "if is_shared { count }", "if is_shared || true { count }"),
    ],
    "an answered resend clears the unanswered request": [
        ("journal/sequence/responses.rs", "if !granted.is_empty() {", "if true {"),
    ],
    "a rejection is final despite an unanswered request": [
        (
            "journal/sequence/transitions.rs",
            "if !series.state.has_unanswered_request(id) {\n        return",
            "if true {\n        return",
        ),
    ],
    "an unanswered request is not polled": [
        ("journal/sequence/state.rs", "            PendingWork::Poll", "            PendingWork::None"),
    ],
    "a document in an unanswered request is revised into another series": [
        ("journal/recording/revision.rs", "if changes_queue && is_in_doubt {", "if false {"),
    ],
    "a document in an unanswered request is withdrawn": [
        ("journal/sequence/resolution.rs", "|| series.state.has_unanswered_request(id)", ""),
    ],
    "a late authorization does not cancel the revision": [
        (
            "journal/sequence/reconciliation.rs",
            "recipient.revision, voucher",
            "series.get_document(recipient.document).revision, voucher",
        ),
    ],
    "an identical sale does not get the unassigned voucher": [
        ("journal/sequence/reconciliation.rs", ".filter(|_| source.is_some())", ".filter(|_| false)"),
    ],
}

RESTORE_MUTATIONS = {
    "a backup's mark is ignored": [
        ("journal/restore.rs", "find_property(BACKUP).is_some()", "false"),
    ],
    "an unknown voucher is not remembered": [
        ("journal/sequence/reconciliation.rs", "remember_voucher(series, policy, voucher),", "{}"),
    ],
    "a restored series goes on giving numbers": [
        ("store/repository/metadata.rs", "SET closed = 1", "SET closed = 0"),
    ],
    "a restored pending document counts as never sent": [
        ("store/repository/metadata.rs", "SET was_in_doubt = 1", "SET was_in_doubt = was_in_doubt"),
    ],
    "a series that the backup lacks starts again at 1": [
        ("journal/recording/numbering.rs", "stored.is_none() && self.is_restored", "false"),
    ],
    "an ARCA series that the backup lacks is not looked up": [
        ("journal/restore.rs", "LOOKUPS: i64 = 1_000", "LOOKUPS: i64 = 0"),
    ],
    "a production series with vouchers needs no opening": [
        ("journal/sequence/opening.rs", "series.series_row.environment != Environment::Production", "true"),
    ],
    "a lagging lookup is skipped after a restore": [
        ("journal/sequence/responses.rs", " || series.is_unverified()", ""),
    ],
    "the CAEA series is not looked up after a restore": [
        ("journal/sequence/opening.rs", "if status == NumberingStatus::Open", "if true"),
    ],
    "a CAEA voucher that was reported after the backup is not recognized": [
        (
            "journal/sequence/remote_vouchers.rs",
            "return adopt_reported_vouchers(series, policy);",
            "return Ok(());",
        ),
    ],
    "fetching a CAEA opens a closed series": [
        ("journal/dispatch/series_transaction.rs", "NumberingStatus::Closed => Ok(()),", ""),
    ],
    "a sale goes under the CAEA before its restored series is verified": [
        ("journal/sequence/remote_vouchers.rs", "!series.is_unverified()", "true"),
    ],
    "a sale that equals an unknown voucher goes under the CAEA": [
        ("journal/sequence/remote_vouchers.rs", "!has_match(series, policy)?", "true"),
    ],
    "a sale of an unopened series goes under the CAEA": [
        ("journal/sequence/remote_vouchers.rs", "!has_unknown_vouchers", "true"),
    ],
}

# Each workload's arguments to `simulate`, and the mutations that it must catch.
WORKLOADS = [([], MUTATIONS), (["restore"], RESTORE_MUTATIONS)]


def apply_edits(edits: list[tuple[str, str, str]]) -> dict[str, str]:
    sources: dict[str, str] = {}
    for name, text, replacement in edits:
        source = sources.get(name) or (ROOT / "core/src" / name).read_text(encoding="utf-8")
        if source.count(text) != 1:
            sys.exit(f"{name} has {text!r} {source.count(text)} times, not once")
        sources[name] = source.replace(text, replacement)
    return sources


def find_failing_seed(copy: Path, workload: list[str]) -> str | None:
    environment = {**os.environ, "CARGO_TARGET_DIR": str(TARGET)}
    build = ["cargo", "build", "--quiet", "--workspace", "--bin", "simulate"]
    built = subprocess.run(build, cwd=copy, env=environment, capture_output=True, text=True, check=False)
    if built.returncode:
        sys.exit(built.stderr)
    command = [str(TARGET / "debug/simulate"), "0", str(SEED_COUNT), *workload]
    failure = re.search(
        r"seed (\d+) failed", subprocess.run(command, capture_output=True, text=True, check=False).stdout
    )
    return failure[1] if failure else None


def main() -> int:
    mutations = [
        (description, workload, apply_edits(edits))
        for workload, workload_mutations in WORKLOADS
        for description, edits in workload_mutations.items()
    ]
    if sys.argv[1:] == ["--check"]:
        return 0
    missed_count = 0
    with tempfile.TemporaryDirectory() as directory:
        copy = Path(directory) / "copy"
        shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns("target", ".git", ".build"))
        for description, workload, sources in mutations:
            if sys.argv[1:] and not any(pattern in description for pattern in sys.argv[1:]):
                continue
            for name, source in sources.items():
                (copy / "core/src" / name).write_text(source, encoding="utf-8")
            seed = find_failing_seed(copy, workload)
            print(
                f"caught at seed {seed:>5}" if seed else f"{'MISSED':<20}", description, sep="  ", flush=True
            )
            missed_count += seed is None
            for name in sources:
                shutil.copyfile(ROOT / "core/src" / name, copy / "core/src" / name)
    # The target directory now holds a mutated build.
    subprocess.run(["cargo", "clean", "--quiet", "--package", "talonario"], cwd=ROOT, check=True)
    return min(missed_count, 1)


if __name__ == "__main__":
    sys.exit(main())
