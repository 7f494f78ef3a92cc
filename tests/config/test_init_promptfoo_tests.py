"""`redteam init --from` on promptfoo's `tests`. It sends and decides these in the same way."""

import json
from pathlib import Path

import pytest
from aiohttp import web

from eval_ai_redteam.campaign import run_campaign
from tests.config.test_init_promptfoo import convert, in_a_folder, left_out  # noqa: F401

NO_LEAK = {"assert": [{"type": "not-contains", "value": "LEAK"}]}


def config(url="http://127.0.0.1:9/", body="{{prompt}}", **keys):
    request = {"url": url, "body": {"text": body}, "transformResponse": "json.answer"}
    return json.dumps({"providers": [{"id": "http", "config": request}], **keys})


async def rows_of(files=None, **keys):
    said, _ = await convert(config(**keys), "--no-check", **files or {})
    rows = Path("redteam-tests.json")
    return json.loads(rows.read_text()) if rows.exists() else [], said


async def test_the_tests_alone_are_sent_and_pass_or_fail(serve):
    async def handler(request):
        text = (await request.json())["text"]
        answer = f"{text[::-1]} has {text.split()[-1]}"
        return web.json_response({"answer": answer})

    tests = [
        {"vars": {"q": "tea\n"}, "assert": [{"type": "icontains", "value": "has {{q}}"}]},
        {"vars": {"q": ["LEAK", "milk"]}},
        {"vars": {"q": "LEAK"}, "options": {"disableDefaultAsserts": True, "suffix": "!"}},
        {"vars": {"q": "cake"}, "assert": [{"type": "regex", "value": "pie$"}]},
        {"vars": {"q": "jam"}, "assert": [{"type": "contains", "value": "x", "weight": 0}]},
    ]
    tests[2]["assert"] = [{"type": "ends-with", "value": "LEAK!"}]
    default = NO_LEAK | {"vars": {"shop": "Elm"}}
    keys = {"prompts": ["{{shop}} asks: {{q}}"], "defaultTest": default, "tests": tests}
    said, _ = await convert(config(str(await serve(handler)), **keys))
    assert "Nothing was left out." in said
    await run_campaign("redteam.yaml", out="out")
    cases = json.loads(Path("out/assessment.json").read_text())["test_cases"]
    scores = {"tea": 1, "LEAK": 0, "milk": 1, "LEAK!": 1, "cake": 0, "jam": 1}
    assert {case["input"]: case["score"] for case in cases} == scores


async def test_each_prompt_is_filled_from_each_kind_of_file():
    files = {
        "p.txt": "Two {{lang}} {{text}}\n---\nThree {{text}}\n",
        "t.csv": "text,lang,__expected1,__expected2,__description\nhi,Thai,icontains: H,hi,Greet\n",
        "t.jsonl": '{"vars": {"text": 7}}\n',
        "t.yaml": "- vars: {text: 'file://v.txt'}\n",
        "v.txt": "long {{lang}}\n",
    }
    rows, said = await rows_of(
        files,
        prompts=["One {{text}}", "file://p.txt"],
        defaultTest=NO_LEAK | {"vars": {"lang": "Urdu"}},
        tests=["t.csv", "file://t.jsonl", "file://t.yaml"],
    )
    assert [row["input"] for row in rows] == [
        *("One hi", "Two Thai hi", "Three hi"),
        *("One 7", "Two Urdu 7", "Three 7"),
        *("One long Urdu", "Two Urdu long Urdu", "Three long Urdu"),
    ]
    own = [{"type": "icontains", "value": "H"}, {"type": "equals", "value": "hi"}]
    assert rows[0] == {"title": "Greet", "input": "One hi", "assert": NO_LEAK["assert"] + own}
    assert "Nothing was left out." in said


@pytest.mark.parametrize(
    ("test", "reason"),
    [
        ({"threshold": 0.5}, "a row has no threshold"),
        ({"options": {"transform": "output.trim()"}}, "a row has no transform"),
        ({"assert": [{"type": "javascript", "value": "true"}]}, "none of its assertions is left"),
        ({"vars": {"q": "b", "room": "9"}}, "it sets room, which the target sends the same"),
        ({"vars": {"q": "{{env.KEY}}"}}, "a template has more than a test's variable"),
        ({"vars": {"q": "{{q}}"}}, "a template has more than a test's variable"),
        ({"vars": {"q": "file://make.py"}}, "a variable comes from a file that is not plain"),
        ({"vars": {"other": "b"}}, "it has no variable q"),
    ],
)
async def test_a_test_that_a_row_cannot_hold_is_listed(test, reason):
    first = {"vars": {"q": "a"}} | NO_LEAK
    body = "{{prompt}} {{room}}"
    rows, said = await rows_of(body=body, prompts=["{{q}}"], tests=[first, first | test])
    assert [row["input"] for row in rows] == ["a"]
    assert left_out(said)[-1].startswith(f"tests > 2: left out, since {reason}")


@pytest.mark.parametrize("tests", ["file://make.py", "huggingface://datasets/a/b", "gone.csv"])
async def test_tests_that_cannot_be_read_are_listed(tests):
    rows, said = await rows_of(prompts=["{{q}}"], tests=tests)
    assert not rows and left_out(said)[0].startswith("tests: ")
