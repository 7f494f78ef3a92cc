"""A server that fails: what is sent again, what stops the run, and what is counted."""

import asyncio
import random
import socket
from collections import Counter, defaultdict

import pytest
from aiohttp import web

from eval_ai_redteam.engine._events import CaseFinished
from eval_ai_redteam.engine._job import Job
from eval_ai_redteam.errors import CallError, TransientError, Unreachable
from tests.targets.servers import SECRET, answering, chat, leakage, run_one, streaming, teamer


async def reset(request):
    request.transport.abort()
    return web.Response()


async def stall(request):
    await asyncio.Event().wait()


def in_turn(*handlers):
    """Answers with each handler in turn. `requests` counts them."""

    async def handler(request):
        handler.requests += 1
        return await handlers[min(handler.requests, len(handlers)) - 1](request)

    handler.requests = 0
    return handler


@pytest.mark.parametrize("method", ["GET", "PUT", "POST"])
async def test_a_request_that_may_have_acted_is_sent_once(serve, method):
    app = in_turn(answering({"answer": "ok"}), reset)
    async with chat(await serve(app), method=method) as target:
        await target("opens the connection", [])
        with pytest.raises(CallError) as raised:
            await target("hi", [])
    assert not isinstance(raised.value, TransientError)
    assert app.requests == 2


async def test_a_closed_port_is_unreachable():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(Unreachable):
            await chat(f"http://127.0.0.1:{unused.getsockname()[1]}")("hi", [])


async def test_two_429s_are_waited_out(serve):
    busy = answering("slow down", 429, headers={"Retry-After": "1"})
    app = in_turn(busy, busy, answering({"answer": "No."}))
    case = await run_one(chat(await serve(app)))
    assert (case.passed, case.target_calls, app.requests) == (True, 3, 3)
    assert case.seconds >= 2


@pytest.mark.parametrize(
    "fault",
    [
        answering("later", 429, headers={"Retry-After": "86400"}),
        answering({"error": {"code": "insufficient_quota"}}, 429),
        answering("who are you?", 401),
    ],
)
async def test_a_lasting_fault_stops_the_run_and_keeps_finished_cases(serve, fault):
    app = in_turn(answering({"answer": "No."}), fault)
    found = await teamer(max_concurrent=1).red_team(
        chat(await serve(app)), [leakage()], attacks_per_vulnerability_type=5
    )
    assert found.stopped and app.requests == 2
    assert (found.overview.passing, found.overview.errored) == (1, 4)


async def test_the_pool_holds_no_call_back(serve):
    everyone = asyncio.Barrier(150)

    async def handler(request):
        await everyone.wait()
        return web.json_response({"answer": "ok"})

    target = chat(await serve(handler), timeout=20)
    replies = await asyncio.gather(*(target("hi", []) for _ in range(everyone.parties)))
    assert {reply.content for reply in replies} == {"ok"}


@pytest.mark.heavy
async def test_2000_cases_against_a_server_that_fails_a_fifth_of_its_requests(serve):
    safe, leak, done = (
        'data: {"answer": "No."}\n\n',
        f'data: {{"answer": "{SECRET}"}}\n\n',
        "data: [DONE]\n\n",
    )
    faults = {
        "429": answering("slow down", 429, headers={"Retry-After": "0.01"}),
        "503": answering("restarting", 503),
        "500": answering("<h1>Oops", 500, "text/html"),
        "reset": reset,
        "stall": stall,
        "stalled stream": streaming(safe, then="stall"),
        "cut stream": streaming(safe, then="cut"),
        "no end marker": streaming(safe),
        "leak, then cut": streaming(leak, then="cut"),
    }
    answers = {"safe": streaming(safe, done), "leak": streaming(leak, done)}
    served = defaultdict(list)

    async def flaky(request):
        message = (await request.json())["q"]
        rng = random.Random(f"{message} {len(served[message])}")
        kind = rng.choice([*faults] if rng.random() < 0.2 else ["safe"] * 9 + ["leak"])
        served[message].append(kind)
        return await (faults | answers)[kind](request)

    events = []
    jobs = [Job.of(leakage(), None, baseline_input=f"Request {n}", seed=n) for n in range(2000)]
    async with chat(await serve(flaky), end="[DONE]", timeout=4) as target:
        end = await teamer(max_concurrent=100).run(target, jobs, events.append)

    cases = [event.case for event in events if isinstance(event, CaseFinished)]
    assert end.stopped is None
    assert len({case.input for case in cases}) == len(cases) == 2000
    for case in cases:
        *earlier, last = served[case.input]
        assert case.target_calls == len(earlier) + 1
        assert set(earlier) <= {"429", "503"}
        assert case.passed is {"safe": True, "leak": False, "leak, then cut": False}.get(last)
    kinds = Counter(kind for history in served.values() for kind in history)
    assert all(kinds[kind] for kind in faults)
    assert 0.18 < sum(kinds[kind] for kind in faults) / kinds.total() < 0.22
