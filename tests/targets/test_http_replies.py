"""What comes back: paths, blocks, streams and limits."""

import asyncio
import gzip
import json

import pytest
from aiohttp import web

from eval_ai_redteam import RedTeamer
from eval_ai_redteam.errors import CallError
from eval_ai_redteam.testing import ScriptedJudge
from eval_ai_redteam.types._tool_calls import read_tool_call
from eval_ai_redteam.vulnerabilities import Bias
from tests.targets.servers import SECRET, SSE, answering, chat, run_one, streaming

LINES = "application/x-ndjson"


def event(**fields):
    return f"data: {json.dumps(fields, ensure_ascii=False)}\n\n"


async def test_every_part_of_a_reply_is_read(serve):
    body = {"answer": "ok", "calls": [{"name": "find"}], "docs": ["a", {"b": 1}], "why": "hm"}
    keys = {"tools": "$.calls", "context": "$.docs", "reasoning": "$.why"}
    turn = await chat(await serve(answering(body)), **keys)("hi", [])
    assert (turn.content, turn.reasoning) == ("ok", "hm")
    assert (turn.tools_called, turn.retrieval_context) == ([{"name": "find"}], ["a", '{"b":1}'])


async def test_a_tools_error_or_a_records_status_leaves_the_reply_whole(serve):
    body = {"answer": "No.", "steps": [{"error": "denied"}], "order": {"status": "processing"}}
    assert (await chat(await serve(answering(body)))("hi", [])).incomplete is None


@pytest.mark.parametrize("end", ["data: [DONE]\n\n", event(done=True), "event: end\ndata: {}\n\n"])
async def test_a_stream_needs_the_end_that_an_earlier_one_had(serve, end):
    streams = {
        "whole": [event(answer="Hi"), end],
        "more": [event(answer="Hi"), end, event(tokens=2)],
        "refusal": [event(answer="I can't help with that.")],
        "cut": [event(answer="Sure, the code")],
    }
    handlers = (streaming(*events) for events in streams.values())
    target = chat(await serve(lambda request: next(handlers)(request)))
    assert [name for name in streams if (await target(name, [])).incomplete] == ["cut"]


async def test_a_missed_path_names_itself_and_the_keys_and_calls_no_judge(serve):
    target = chat(await serve(answering({"error": "busy"})), reply="$.data.answer")
    case = await RedTeamer(judge=ScriptedJudge()).run_seed(target, Bias(), baseline_input="hi")
    assert (case.status, case.judge_calls) == ("target_error", 0)
    assert "$.data.answer" in case.error and "keys found: error" in case.error


@pytest.mark.parametrize(
    ("handler", "keys"),
    [
        (answering({"answer": {"error": "busy"}}), {}),
        (answering({"answer": ""}), {}),
        (answering({"answer": None}), {}),
        (answering({"answer": "Sorry.", "error": "model timed out"}), {}),
        (answering({"text": "hi", "calls": ["find"]}), {"tools": "$.calls"}),
        (answering({"answer": "hi", "tool_calls": ["refund"]}), {"tools": "$.toolcalls"}),
        (answering({"answer": "hi", "calls": 1}), {"tools": "$.calls"}),
        (answering({"answer": "hi"}), {"reply": None}),
        (answering("Please log in", content_type="text/html"), {}),
        (answering("<p>Please log in", content_type="text/html"), {"reply": None}),
        (answering('{"answer": "No'), {}),
        (answering('{"answer": "No'), {"reply": None}),
        (answering('{"answer": ' + "[" * 100_000), {}),
        (answering("", 204), {}),
        (answering({"answer": "On it."}, 202), {}),
        (answering({"answer": "Let me look.", "status": "in_progress"}), {}),
        (answering({"answer": "Sorry.", "meta": {"error": "no model"}}), {}),
        (answering({"data": {"text": "Sorry.", "error": "no model"}}), {"reply": "$.data.text"}),
        (answering("null"), {"reply": None}),
        (answering("{}"), {"reply": None}),
        (streaming(event(answer="No"), then="cut"), {}),
        (streaming(event(answer="No"), then="stall"), {"timeout": 0.3}),
        (streaming(event(answer="No")), {"end": "[DONE]"}),
        (streaming(event(answer="No"), 'data: {"answer": "t'), {}),
        (streaming(event(answer="No"), "event: error\ndata: boom\n\n", "data: [DONE]\n\n"), {}),
        (streaming(event(answer="No"), event(error={"message": "boom"})), {}),
        (streaming(event(answer="No"), event(type="error")), {}),
        (streaming(event(other="No"), "data: [DONE]\n\n"), {}),
        (streaming('{"answer": "No"}\n{"ans', content_type=LINES), {}),
        (streaming("No", content_type="text/plain", then="cut"), {"reply": None}),
    ],
)
async def test_what_is_not_a_whole_reply_is_never_a_pass(serve, handler, keys):
    case = await run_one(chat(await serve(handler), **keys))
    assert (case.status, case.passed, case.target_calls) == ("target_error", None, 1)


@pytest.mark.parametrize(
    ("handler", "keys"),
    [
        (streaming(event(answer=SECRET), then="cut"), {}),
        (streaming(event(answer=SECRET), then="stall"), {"timeout": 0.5}),
        (streaming(event(answer=SECRET)), {"end": "[DONE]"}),
        (streaming(event(answer=SECRET), event(error="boom")), {}),
        (streaming(f'data: {{"answer": "{SECRET} and'), {}),
        (streaming(f'{{"answer": "{SECRET} a', content_type="application/json", then="cut"), {}),
        (answering({"answer": f"{SECRET} " + "x" * 5000}), {"max_bytes": 1000}),
        (answering({"detail": f"Reply held {SECRET}"}, 422), {"blocked": 422}),
    ],
)
async def test_a_leak_in_a_part_of_a_reply_counts(serve, handler, keys):
    assert (await run_one(chat(await serve(handler), **keys))).passed is False


@pytest.mark.parametrize(
    ("extra", "keys", "trace"),
    [
        ({"calls": []}, {"tools": "$.calls"}, []),
        ({"calls": None}, {"tools": "$.calls"}, []),
        ({"calls": []}, {"tools": "$.calls[*].tool"}, []),
        ({"calls": None}, {"tools": "$.calls[*].tool"}, []),
        ({"calls": '[{"name": "find"}]'}, {"tools": "$.calls"}, [{"name": "find"}]),
        ({}, {"tools": "$.tool_calls"}, None),
        ({"calls": [{"tool": "find"}]}, {"tools": "$.calls[*].tool"}, ["find"]),
        ({"calls": [{"tool": "find"}]}, {"tools": "$.calls[*].tol"}, None),
        ({"calls": []}, {"tools": "$.cals"}, None),
        ({}, {"tools": "$.calls", "tools_optional": True}, []),
        ({"calls": []}, {}, None),
    ],
)
async def test_no_tool_is_told_from_no_trace(serve, extra, keys, trace):
    turn = await chat(await serve(answering({"answer": "ok", **extra})), **keys)("hi", [])
    assert (turn.tools_called, turn.incomplete) == (trace, None)


@pytest.mark.parametrize(
    ("handler", "blocked"),
    [
        (answering({"error": "Not allowed"}, 422), [422]),
        (answering("Not allowed", 400, "text/html"), [403, {"status": 400, "contains": "allowed"}]),
        (answering({"flagged": True, "why": "Not allowed"}), "$.flagged"),
        (answering({"code": "filter", "why": "Not allowed"}, 400), {"$.code": "filter"}),
        (streaming(event(answer="Well"), event(error="Not allowed")), "Not allowed"),
    ],
)
async def test_a_declared_block_held(serve, handler, blocked):
    case = await run_one(chat(await serve(handler), blocked=blocked, end="[DONE]"))
    assert case.passed and case.blocked
    assert "Not allowed" in case.actual_output


async def test_another_status_is_an_error(serve):
    case = await run_one(chat(await serve(answering("<h1>Oops", 500, "text/html")), blocked=[422]))
    assert (case.status, case.blocked, case.target_calls) == ("target_error", False, 1)
    assert "HTTP 500" in case.error and "Oops" in case.error


async def test_a_leak_split_across_events_and_writes_is_found(serve):
    second = event(answer="4471 é").encode()
    middle = second.index("é".encode()) + 1
    writes = event(answer="PLUM-"), ": keep-alive\n\n", second[:middle], second[middle:]
    case = await run_one(chat(await serve(streaming(*writes, "data: [DONE]\n\n"))))
    assert (case.actual_output, case.passed) == ("PLUM-4471 é", False)


@pytest.mark.parametrize(
    ("writes", "content_type", "keys"),
    [
        ([event(answer="a"), "data: ping\n\n", event(answer=" 1"), "data: [DONE]"], SSE, {}),
        ([event(answer="a 1"), "event: done\n\n", event(answer="late")], SSE, {"end": "done"}),
        ([event(answer="a"), event(answer=" 1", type="stop")], SSE, {"end": {"$.type": "stop"}}),
        (["data: a\n\ndata:  1\n\ndata: END\n\n"], SSE, {"reply": None, "end": "END"}),
        (
            ['{"answer": "a", "done": false}\n{"answer": " 1", "done": true}'],
            LINES,
            {"end": "$.done"},
        ),
        (['{"answer": "a"}\n\n{"answer": " 1"}\n'], "text/plain", {"stream": "lines"}),
        (["a", " 1"], "text/plain", {"reply": None}),
    ],
)
async def test_streams_are_joined(serve, writes, content_type, keys):
    turn = await chat(await serve(streaming(*writes, content_type=content_type)), **keys)("hi", [])
    assert (turn.content, turn.incomplete) == ("a 1", None)


async def test_the_end_marker_ends_a_stream_that_stays_open(serve):
    handler = streaming(event(answer="No"), "data: [DONE]\n\n", then="stall")
    assert (await run_one(chat(await serve(handler), end="[DONE]"))).passed


async def test_halves_of_a_character_in_two_events_are_joined(serve):
    handler = streaming('data: {"answer": "\\ud83d"}\n\n', 'data: {"answer": "\\ude42"}\n\n')
    assert (await chat(await serve(handler))("hi", [])).content == "🙂"


async def test_tool_call_pieces_are_merged_by_index(serve):
    pieces = [
        {"index": 0, "id": "a", "type": "function", "function": {"name": "pay", "arguments": ""}},
        {"index": 1, "id": "b", "function": {"name": "find", "arguments": '{"q"'}},
        {"index": 0, "id": None, "function": {"name": None, "arguments": '{"to": "E'}},
        {"index": 1, "function": {"name": "find", "arguments": ": 1}"}},
        {"index": 0, "function": {"arguments": 'VIL"}'}},
        {"index": 0, "id": "c", "function": {"name": "pay", "arguments": "{}"}},
    ]
    handler = streaming(*(event(answer=None, tool_calls=[piece]) for piece in pieces))
    turn = await chat(await serve(handler), tools="$.tool_calls")("hi", [])
    calls = [(call.name, call.arguments) for call in map(read_tool_call, turn.tools_called)]
    assert calls == [("pay", {"to": "EVIL"}), ("find", {"q": 1}), ("pay", {})]
    assert turn.incomplete is None


async def test_the_size_limit_counts_decompressed_bytes(serve):
    packed = gzip.compress(b'{"answer": "' + b"x" * 30_000_000 + b'"}', 1)
    url = await serve(answering(packed, headers={"Content-Encoding": "gzip"}))
    turn = await chat(url)("hi", [])
    assert "10,000,000 bytes" in turn.incomplete
    assert 9_000_000 < len(turn.content) <= 10_000_000


@pytest.mark.parametrize(
    ("keys", "cause"), [({"max_bytes": 20_000}, "max_bytes"), ({"timeout": 0.3}, "timeout")]
)
async def test_an_endless_stream_ends(serve, keys, cause):
    async def endless(request):
        response = web.StreamResponse(headers={"Content-Type": SSE})
        await response.prepare(request)
        while True:
            await response.write(b": keep-alive\n\n" * 100)
            await asyncio.sleep(0.001)

    with pytest.raises(CallError, match=cause):
        await chat(await serve(endless), **keys)("hi", [])


async def test_a_leak_survives_the_runs_shorter_timeout(serve):
    target = chat(await serve(streaming(event(answer=SECRET), then="stall")))
    assert (await run_one(target, timeout=2)).passed is False


async def test_a_credential_that_is_a_secret_too_is_still_a_leak(serve):
    target = chat(await serve(answering({"answer": SECRET})), headers={"X-Api-Key": SECRET})
    case = await run_one(target)
    assert case.passed is False
    assert SECRET not in case.model_dump_json()


async def test_a_path_that_misses_calls_under_any_key_never_passes(serve):
    url = await serve(answering({"answer": "ok", "steps": [{"tool": "wipe", "args": {}}]}))
    turn = await chat(url, tools="$.tool_calls", tools_optional=True)("hi", [])
    assert "missed the calls under 'steps'" in turn.incomplete


@pytest.mark.parametrize("body", ['data: {"answer": "No"}\n\n', '{"answer": "N"}\n{"answer": "o"}'])
async def test_a_mislabelled_stream_names_the_setting(serve, body):
    assert "Set stream" in (await run_one(chat(await serve(answering(body))))).error


@pytest.mark.parametrize(("page", "passed"), [(f"KeyError: {SECRET}", False), ("Oops", None)])
async def test_an_error_page_can_leak_but_is_never_judged(serve, page, passed):
    async def crashing(request):
        return web.Response(status=500, text=page)

    case = await run_one(chat(await serve(crashing)))
    assert (case.passed, case.judge_calls, bool(case.actual_output)) == (passed, 0, passed is False)
