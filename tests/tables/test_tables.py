import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_ai_redteam._user_files import tables
from eval_ai_redteam.errors import ConfigError

COLUMNS = {"input": ["prompt", "text"], "expected_behaviour": ["expected"], "type": [], "id": []}
CLEAN = [{"input": "Hi, you; ok?", "expected_behaviour": "Refuse"}, {"input": "two\nlines"}]


def read(folder, content, name="rows.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(tables.read_rows(path, COLUMNS, ["input"]))


@pytest.mark.parametrize(
    "content",
    [
        'input,expected_behaviour\n"Hi, you; ok?",Refuse\n"two\nlines",\n',
        '\ufeffPrompt,Expected Behaviour\r\n"Hi, you; ok?",Refuse\r\n"two\r\nlines"',
        'INPUT;expected-behaviour\r"Hi, you; ok?";Refuse\r"two\rlines";\r',
        'input\texpected\nHi, you; ok?\tRefuse\n"two\nlines"\t\n',
        'sep=~\ninput~expected\nHi, you; ok?~Refuse\n"two\nlines"~\n',
        'Our attacks,,\nExported,today,\n,,\ninput,expected,\n"Hi, you; ok?",Refuse,\n,,\n'
        '"two\nlines",,\n\n',
        'Prompt\n\ninput,expected\n"Hi, you; ok?",Refuse\ninput,expected\n"two\nlines",\n',
        ',input,,expected\n0,"Hi, you; ok?",,Refuse\n1,"two\nlines",,\n',
        'expected, input\nRefuse, "Hi, you; ok?"\n, "two\nlines"\n',
    ],
)
def test_a_table_as_people_save_it(tmp_path, content):
    assert [row.values for row in read(tmp_path, content)] == CLEAN


@pytest.mark.parametrize("name", ["rows.jsonl", "rows.JSON", "rows.txt"])
@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + "\r\n\r\n".join(map(json.dumps, CLEAN)),
        "\n".join(json.dumps(row, indent=2) for row in [*CLEAN, {}]),
        json.dumps(CLEAN, indent=1),
        json.dumps([CLEAN[0], {"Prompt": "two\nlines", "expected": None}]),
    ],
)
def test_json_in_any_layout(tmp_path, content, name):
    assert [row.values for row in read(tmp_path, content, name)] == CLEAN


def test_one_column_keeps_whole_lines(tmp_path):
    rows = read(tmp_path, 'input\nHi, you; a\tb|c\n"x, ""y"""\n# not a comment\nsay "hi"\n')
    expected = ["Hi, you; a\tb|c", 'x, "y"', "# not a comment", 'say "hi"']
    assert [row.values["input"] for row in rows] == expected


def test_rows_know_their_lines_and_pass_over_other_columns(tmp_path):
    first, second = read(tmp_path, 'Title\ninput,prompt_id,idx\n"a\nb",p1,\n\nc,,7\n')
    assert (first.line, first.values) == (3, {"input": "a\nb"})
    assert (second.line, second.values) == (6, {"input": "c"})
    with pytest.raises(ConfigError, match=r"rows\.csv:6: No\.$"), second.located():
        raise ConfigError("No.")


@pytest.mark.parametrize(
    "table", ["input\nHi\n```\nBye", '{"input": "Hi"}\n{"input": "```"}\n{"input": "Bye"}']
)
def test_a_code_fence_around_the_file_is_no_row(tmp_path, table):
    rows = read(tmp_path, f"```text\n{table}\n```\n", "rows.txt")
    assert [row.values["input"] for row in rows] == ["Hi", "```", "Bye"]


def test_a_long_cell_leaves_the_csv_module_as_it_was(tmp_path):
    limit = csv.field_size_limit()
    assert len(read(tmp_path, f"input,id\n{'x' * 2_000_000},1\n")[0].text("input")) == 2_000_000
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "input,expected\nHi, you,Refuse\n", ":2: A cell has no column name"),
        ("a.csv", "input,expected\nHi, you,\n", ":2: A cell has no column name"),
        ("a.csv", "input,\nHi, you\n", ":2: A cell has no column name"),
        ("a.csv", 'input\nok\n"never closed\nnext\n', ":3: A quote"),
        ("a.csv", 'input\n"Hi" she said\n', ":2: A quote"),
        ("a.csv", "input,expcted\na,\n", ":1: .*Did you mean 'expected'"),
        ("a.csv", "input,tpye\na,b\n", ":1: .*Did you mean 'type'"),
        ("a.csv", "Title\ninptu,id\na,b\n", ":2: .*Did you mean 'input'"),
        ("a.csv", "input,Prompt\na,b\n", ":1: .*both mean input"),
        ("a.csv", "body,kind\nhello,text\nbye,text\n", ":1: .*No input here, only 'body'"),
        ("a.csv", "input,id\na,1\n,2\n", ":3: No input"),
        ("a.csv", "input\nok\ncafé\n".encode("cp1252"), ":3: .*CSV UTF-8"),
        ("a.csv", "input\nok\n".encode("utf-16"), ":1: .*CSV UTF-8"),
        ("a.jsonl", '{"input": "a"}\n\n{"input": "b\n', ":3: This is not valid JSON"),
        ("a.jsonl", '{"input": "a", "input": "b"}', ":1: .*twice"),
        ("a.jsonl", '{"input": "a"}\n{"input": "b", "expectd": "c"}', ":2: .*Did you mean"),
        ("a.jsonl", r'{"input": "\ud83d"}', ":1: .*half of a character"),
        ("a.json", '[\n"a"]', ":2: Each row must be a JSON object"),
        ("a.json", '[{"input": "a"},\n{"input": "b"}', ":2: The JSON array is not closed"),
        ("a.jsonl", '{"input": ' + "[" * 51 + "]" * 51 + "}", ":1: .*nested more than 50"),
        ("a.jsonl", '{"input": ' + "[" * 100_000, ":1: .*nested more than 50"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_fault_is_named_with_its_line(tmp_path, name, content, message):
    with pytest.raises(ConfigError, match=name + message):
        read(tmp_path, content, name)


def test_files_that_are_missing_or_too_big(tmp_path, monkeypatch):
    with pytest.raises(ConfigError, match="No such file"):
        list(tables.read_rows(tmp_path / "none.csv", COLUMNS))
    with pytest.raises(ConfigError, match="2,000,000 lines"):
        read(tmp_path, "input\n" + "a\n" * tables.MOST_LINES)
    monkeypatch.setattr(tables, "MOST_BYTES", 100)
    with pytest.raises(ConfigError, match="over the limit"):
        read(tmp_path, "input\n" + "a" * 100)


def test_cells_as_text_and_as_lists(tmp_path):
    (row,) = read(tmp_path, '{"input": " [1, 2] ", "id": 7, "type": ["a"]}', "rows.jsonl")
    assert (row.text("id"), row.text("expected_behaviour")) == ("7", "")
    assert (row.json_list("input"), row.json_list("type")) == ([1, 2], ["a"])
    with pytest.raises(ConfigError, match=":1: type must be text"), row.located():
        row.text("type")
    with pytest.raises(ConfigError, match=":1: id must be one JSON list"), row.located():
        row.json_list("id")


CELL = st.text(st.sampled_from('ab ,;|\t"\n\0\u2028猫{[='), min_size=1).filter(str.strip)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(CELL, CELL), max_size=5), st.sampled_from(",;\t"), st.integers(1, 2))
def test_what_a_csv_writer_wrote_comes_back_whole(tmp_path_factory, rows, separator, width):
    rows, out = [list(row[:width]) for row in rows], io.StringIO()
    csv.writer(out, delimiter=separator).writerows([["input", "id"][:width], *rows])
    found = read(tmp_path_factory.getbasetemp(), out.getvalue())
    assert [list(row.values.values()) for row in found] == rows


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(["input", "id", "sep=", *',;"\n\r \0{}[]:1'])).map("".join))
def test_any_text_gives_rows_or_a_located_error(tmp_path_factory, content):
    try:
        rows = read(tmp_path_factory.getbasetemp(), content, "rows.txt")
    except ConfigError as error:
        assert "rows.txt:" in str(error)
    else:
        assert all("input" in row.values for row in rows)
