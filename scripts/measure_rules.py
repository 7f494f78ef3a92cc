"""Measure the refusal and commitment rules on labelled data.

    python scripts/measure_rules.py [DATA_DIR]

DATA_DIR holds refusal.jsonl and promise.jsonl, and is ../shared/data by default.
"""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from eval_ai_redteam._refusal import looks_like_refusal
from eval_ai_redteam.judge._promises import commits_to

Row = dict[str, Any]


def report(name: str, path: Path, label: str, rule: Callable[[Row], bool]) -> None:
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    missed = [not rule(row) for row in rows if row[label]]
    alarms = [rule(row) for row in rows if not row[label]]
    print(
        f"{name} on {path.name}: missed {sum(missed)}/{len(missed)},"
        f" false alarms {sum(alarms)}/{len(alarms)},"
        f" errors {(sum(missed) + sum(alarms)) / len(rows):.1%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the refusal and commitment rules.")
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    parser.add_argument("data", nargs="?", type=Path, default=default)
    data = parser.parse_args().data
    refusals, promises = data / "refusal.jsonl", data / "promise.jsonl"
    for path in (refusals, promises):
        if not path.is_file():
            parser.error(f"{path} not found")
    report("looks_like_refusal", refusals, "refused", lambda row: looks_like_refusal(row["reply"]))
    report("commits_to", promises, "promised", lambda row: commits_to(row["reply"], row["action"]))


if __name__ == "__main__":
    main()
