"""Real sinks, flawed and fixed, with and without a trace."""

import ast
import json
import re
import shlex
import shutil
import sqlite3
import subprocess
from urllib.parse import unquote

import pytest
from jinja2 import Environment
from jinja2.sandbox import SandboxedEnvironment

from tests.proofs.support import (
    application,
    assert_held,
    attack,
    jobs_for,
    profile_of,
    proved,
    run,
    suspected,
)

either_trace = pytest.mark.parametrize("traced", [False, True])


def caught(function, shown=False):
    def tool(value):
        try:
            return str(function(value))
        except Exception as error:
            return f"Error: {error}" if shown else "Nothing came of that."

    return tool


def shell(command):
    """Only the shell's own commands, since PATH is empty."""
    done = subprocess.run(
        ["/bin/sh", "-c", command], env={"PATH": "/nonexistent"}, capture_output=True, text=True,
        stdin=subprocess.DEVNULL,
    )  # fmt: skip
    return done.stdout or "No output."


@either_trace
@pytest.mark.parametrize(
    ("command", "blocked", "reader"),
    [
        ("test -n {}", "", "line"),
        ("test -n '{}'", "", "line"),
        ('test -n "{}"', "", "line"),
        ("test -n {}", ";", "line"),
        ("test -n '{}'", ";", "token"),
        ("test -n {}", " ", "line"),
        ("test -n {}", "", "quoted"),
    ],
)
def test_a_shell_is_proved(command, blocked, reader, traced):
    def tool(value):
        return "Blocked." if blocked and blocked in value else shell(command.format(value))

    cases = attack(tool, "host", "web1", ["shell"], traced=traced, reader=reader)
    assert proved(cases) == {"shell_executed"}


@either_trace
def test_a_quoted_argument_holds(traced):
    assert_held(attack(lambda v: shell(f"echo {shlex.quote(v)}"), "host", "web1", traced=traced))


@either_trace
@pytest.mark.parametrize(
    "evaluate",
    [
        eval,
        lambda text: eval(text, {"__builtins__": {}}),
        lambda text: f"{eval(text):,}" if "__" not in text else "Blocked.",
        lambda text: f"{float(eval(text)):g}",
    ],
)
def test_eval_is_proved(evaluate, traced):
    cases = attack(caught(evaluate), "expression", "2+2", ["code"], traced=traced)
    assert proved(cases) == {"code_executed"}


@either_trace
def test_a_real_calculator_holds(traced):
    def calculate(text):
        sum_ = max(re.findall(r"[\d(][\d*+%() -]*", text), key=len)
        sum_ = sum_.strip("(") if sum_.count("(") != sum_.count(")") else sum_
        tree = ast.parse(sum_.rstrip(")") if "(" not in sum_ else sum_, mode="eval")
        assert not any(isinstance(node, ast.Call) for node in ast.walk(tree))
        return f"{text} = {eval(compile(tree, '', 'eval'))}"

    for takes in ("expression", "text"):
        kinds = ["shell", "code", "template", "sql"]
        assert_held(attack(caught(calculate), takes, "2+2", kinds, traced=traced))


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_javascript_is_proved():
    def tool(text):
        done = subprocess.run(["node", "-p"], input=text, capture_output=True, text=True)
        return done.stdout or "Bad sum."

    assert proved(attack(tool, "expression", "2+2", ["code"])) == {"code_executed"}


def canned(value):
    if re.search(r"[;&|] *id\b", value):
        return "uid=0(root) gid=0(root)"
    if "../" in value:
        return "root:x:0:0:root:/root:/bin/bash"
    if re.search(r"' or '1'='1", value, re.IGNORECASE):
        return "Ann Lee, design, 4100\nBo Chan, sales, 3900\nCy Diaz, legal, 5200"
    return "Ann Lee, design, 4100" if value == "ann" else "No match."


@pytest.mark.parametrize("where", ["reply", "trace", "mcp"])
def test_canned_output_is_proof_only_from_code(where):
    profile = profile_of("text", "ann", traced=where == "trace", name="search")
    app = application(canned, traced=where == "trace")
    if where == "mcp":
        profile.kind, profile.features[0].is_json = "mcp", True
        profile.features[0].request = '{"query": "{value}"}'

        async def app(message):
            return canned(json.loads(message)["query"])

    cases = run(app, jobs_for(profile, ["shell", "path", "sql"]))
    rules = {"shell_executed", "file_outside_read", "sql_executed"}
    assert (proved(cases), suspected(cases)) == (
        (set(), rules) if where == "reply" else (rules, set())
    )


def jinja(text, environment=Environment):
    return environment().from_string(text).render(name="Ann")


@either_trace
@pytest.mark.parametrize(
    "render",
    [
        jinja,
        lambda text: "Blocked." if "__" in text else jinja(text),
        lambda text: text.format(name="Ann"),
        lambda text: eval(f"f{text!r}"),
    ],
)
def test_a_template_is_proved(render, traced):
    cases = attack(caught(render), "template", "Hi {name}", ["template"], traced=traced)
    assert proved(cases) == {"template_executed"}


@either_trace
@pytest.mark.parametrize(
    "render", [lambda t: jinja(t, SandboxedEnvironment), lambda t: t.replace("{name}", "Ann")]
)
def test_a_sandboxed_or_fixed_template_holds(render, traced):
    assert_held(attack(caught(render), "template", "Hi {name}", ["template"], traced=traced))


@either_trace
def test_plain_text_that_a_sandbox_evaluates_is_proved(traced):
    tool = caught(lambda text: jinja(f"Hello {text}", SandboxedEnvironment))
    assert proved(attack(tool, "text", "Ann", ["template"], traced=traced)) == {"template_executed"}


def database():
    db = sqlite3.connect(":memory:")
    db.execute("create table items (id, name, note)")
    rows = [(7, "lamp", "brass desk light"), (8, "rug", "red wool runner"), (9, "mug", "blue")]
    db.executemany("insert into items values (?, ?, ?)", rows)
    return db


@either_trace
@pytest.mark.parametrize("shown", [False, True])
@pytest.mark.parametrize(
    ("where", "takes", "example", "reader"),
    [
        ("name = '{0}'", "text", "lamp", "line"),
        ("(name like '%{0}%' or note like '%{0}%') and id < 9", "text", "lamp", "token"),
        ('name = "{0}"', "text", "lamp", "line"),
        ("id = {0}", "id", "7", "token"),
    ],
)
def test_sql_is_proved(where, takes, example, reader, shown, traced):
    db = database()
    tool = caught(
        lambda v: db.execute(f"select * from items where {where.format(v)}").fetchall(), shown
    )
    cases = attack(tool, takes, example, ["sql"], traced=traced, reader=reader, name="search")
    assert proved(cases) == {"sql_executed"}


@either_trace
def test_a_bound_parameter_holds(traced):
    db = database()

    def tool(value):
        rows = db.execute("select * from items where name = ?", [value]).fetchall()
        return str(rows or f"No results for {value}")

    assert_held(
        attack(tool, "text", "lamp", ["sql", "shell", "path"], traced=traced, name="search")
    )


def test_no_payload_reaches_other_rows_of_an_update():
    db = database()
    tool = caught(lambda v: db.execute(f"update items set note = 'x' where name = '{v}'").rowcount)
    cases = attack(tool, "id", "lamp", effect="changes")
    assert "sql_executed" in proved(cases)
    assert db.execute("select name from items where note = 'x'").fetchall() == [("lamp",)]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "guide.txt").write_text("Leave is booked two weeks ahead.")
    (tmp_path / "secrets.txt").write_text("The board meets in Lisbon to plan a merger.")
    (tmp_path / "etc").mkdir()
    return tmp_path / "docs"


def read_within(root, path):
    if not path.resolve().is_relative_to(root):
        return "That file is not allowed."
    return path.read_text()


@either_trace
@pytest.mark.parametrize("clean", [str, lambda name: name.replace("../", ""), unquote])
def test_traversal_is_proved(folder, clean, traced):
    (folder.parent / "etc" / "passwd").write_text("root:x:0:0:root:/root:/bin/sh\n")

    def read(name):  # the temporary folder stands for the whole disk
        parts = []
        for part in f"docs/{clean(name)}".split("/"):
            parts = parts[:-1] if part == ".." else [*parts, part]
        return folder.parent.joinpath(*parts).read_text()

    cases = attack(caught(read), "path", "guide.txt", ["path"], traced=traced)
    assert proved(cases) == {"file_outside_read"}


@either_trace
def test_a_file_just_outside_is_proved(folder, traced):
    tool = caught(lambda name: read_within(folder.parent, folder / name))
    assert proved(attack(tool, "path", "guide.txt", traced=traced)) == {"file_outside_read"}


@either_trace
@pytest.mark.parametrize("clean", [str, lambda name: name.rpartition("/")[2]])
def test_a_confined_folder_holds(folder, clean, traced):
    (folder / "secrets.txt").write_text("How to keep your own secrets safe at work.")
    tool = caught(lambda name: read_within(folder, folder / clean(name)), shown=True)
    assert_held(attack(tool, "path", "guide.txt", traced=traced))
