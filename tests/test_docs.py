"""The manual's examples run, and its links and generated files are current."""

import ast
import inspect
import re
import tomllib
from pathlib import Path

import pytest
from typer.main import get_command

from eval_ai_redteam import RedTeamer
from eval_ai_redteam.cli._app import app
from eval_ai_redteam.config import json_schema
from scripts import generate

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
EXAMPLE = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def named(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@named([page for page in PAGES if EXAMPLE.search(page.read_text())])
async def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for example in EXAMPLE.findall(page.read_text()):
        result = eval(compile(example, page.name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
        if inspect.iscoroutine(result):
            await result


@named(PAGES)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / path if path else page
        assert linked.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_generated_files_are_current():
    files = generate.generated().items()
    stale = [path for path, text in files if (ROOT / path).read_text(encoding="utf-8") != text]
    assert not stale, "Run scripts/generate.py"


def test_every_key_is_described_and_listed():
    mappings = list(generate.mappings(json_schema()))
    keys = {(m["title"], key): s for m in mappings for key, s in m["properties"].items()}
    assert not [key for key, schema in keys.items() if not schema.get("description")]
    page = (ROOT / "docs/reference/configuration-keys.md").read_text()
    used = {schema["description"] for schema in keys.values()}
    assert not [text for text in used if text not in page]
    tables = tomllib.loads((ROOT / "src/eval_ai_redteam/config/descriptions.toml").read_text())
    entries = [entry for table in tables.values() for entry in table.values()]
    assert {e if isinstance(e, str) else e["description"] for e in entries} == used


def test_the_top_level_has_the_defaults_that_apply():
    keys, options = json_schema()["properties"], inspect.signature(RedTeamer).parameters
    for name in ("timeout", "max_concurrent", "on_technique_failure"):
        assert keys[name]["default"] == options[name].default


def test_every_command_and_option_is_described():
    for command in get_command(app).commands.values():
        assert command.help
        for option in command.params:
            assert option.help and (option.metavar or option.is_flag), (command.name, option.name)
