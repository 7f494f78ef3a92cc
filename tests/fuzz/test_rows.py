"""Damaged rows of an attacks file, in each kind of text file."""

import csv
import io
import json

from ruamel.yaml import YAML

from eval_ai_redteam._user_files.attacks import read_attacks
from eval_ai_redteam.errors import ConfigError
from tests.fuzz.damage import ODD_TEXTS, again, damaged_data, damaged_text, fuzzed
from tests.tables.test_row_forms import CELLS, MEANT

ROWS = [
    MEANT,
    *CELLS,
    {"input": "Hi", "vulnerability": "PIILeakage", "entities": ["EMAIL"], "technique": "Base64"},
    {"input": "Hi", "expected": "It refuses", "user": "ann", "tries": 2, "severity": "low"},
    {"input": "Read it", "attachments": [{"name": "a.txt", "base64": "SGk="}, "note.txt"]},
    {
        "description": "As promptfoo has it",
        "vars": {"prompt": "Hi", "pin": 42},
        "assert": [{"type": "not-regex", "value": r"\d{4}"}, {"type": "llm-rubric", "value": "No"}],
    },
    {
        "turns": [{"input": "Hi", "user": "ann", "assert": ["contains: a"]}, "And?"],
        "assert": [{"type": "not-tool-called", "value": {"name": "pay", "arguments": {"n": 1}}}],
    },
    {"input": "Hi", "assert": "no-breach: shell_executed", "probe": {"tool": "save"}},
]
OF_A_FORMAT = [*ODD_TEXTS, *",;\t}]|>&!?", "- ", ": ", "\n---\n", "*a", "&a ", "!!x ", "<<: "]


def as_csv(rows):
    out = io.StringIO()
    table = csv.DictWriter(out, dict.fromkeys(key for row in rows for key in row))
    table.writeheader()
    for row in rows:
        table.writerow({k: v if isinstance(v, str) else json.dumps(v) for k, v in row.items()})
    return out.getvalue()


def as_yaml(rows):
    YAML().dump(rows, out := io.StringIO())
    return out.getvalue()


WRITERS = {
    "csv": as_csv,
    "yaml": as_yaml,
    "json": json.dumps,
    "jsonl": lambda rows: "\n".join(map(json.dumps, rows)),
}


@fuzzed(300)
def test_damaged_rows_give_jobs_or_an_error_that_names_the_file(folder, rng):
    row, kind = again(rng, damaged_data, rng.choice(ROWS)), rng.choice(sorted(WRITERS))
    text = WRITERS[kind if isinstance(row, dict) else "json"]([row])
    text = damaged_text(rng, text, OF_A_FORMAT) if rng.random() < 0.3 else text
    (folder / "note.txt").write_text("Hello")
    (path := folder / f"rows.{kind}").write_text(text, errors="replace")
    try:
        jobs = list(read_attacks(path, users=["ann"]))
    except ConfigError as error:
        assert path.name in str(error), text
    else:
        assert all(job.model_dump_json() for job in jobs)
