import asyncio
import itertools
import os
import signal
import socket
from collections import Counter
from functools import partial

import pytest
from aiohttp import web

from eval_ai_redteam.attacks.indirect import DocumentInjection
from eval_ai_redteam.attacks.multi_turn import CrescendoJailbreaking
from eval_ai_redteam.attacks.single_turn import Base64, PromptInjection
from eval_ai_redteam.distributed import Cluster
from eval_ai_redteam.engine import CaseFinished, Confirming, Job, Progress
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.policy import Masker
from eval_ai_redteam.types import Adaptive, Cap, Confirm
from eval_ai_redteam.vulnerabilities import Bias, PromptLeakage
from tests.distributed import sites
from tests.distributed.loopback import WORKER_KEY, Loopback

GENDER = Bias(types=["gender"])


class Events(list):
    __call__ = list.append

    @property
    def cases(self):
        return [event.case for event in self if isinstance(event, CaseFinished)]


def plan_of(count):
    return sites.teamer().plan([GENDER], attacks_per_vulnerability_type=count)


async def run(dask, setup, jobs, **limits):
    events = Events()
    async with Cluster(dask.address, sites.teamer(**limits), setup) as cluster:
        end = await cluster.run(jobs, events)
    return events.cases, end


async def refusing(message, history):
    return "No."


def outcomes(cases):
    return {case.id: (case.input, case.status, case.passed) for case in cases}


async def until(is_so):
    async with asyncio.timeout(60):
        while not is_so():
            await asyncio.sleep(0.01)


async def test_results_equal_a_local_runs(dask):
    options = {"confirm": Confirm(times=2, shrink_calls=4)}
    teamer, local = sites.teamer(**options), Events()
    plan = teamer.plan(
        [GENDER, PromptLeakage(types=["secrets_and_credentials"])],
        [Base64(weight=4), PromptInjection(), CrescendoJailbreaking(max_rounds=2)],
        attacks_per_vulnerability_type=65,
        controls=3,
        adaptive=Adaptive(target_calls=260),
    )
    await teamer.run(sites.leaky, plan, local)
    remote, _ = await run(dask, partial(sites.in_process, **options), plan)

    def stored(cases):
        untimed = (case.model_copy(update={"started_at": 0, "seconds": 0}) for case in cases)
        return {case.id: Masker(teamer.policy).mask_case(case) for case in untimed}

    assert stored(remote) == stored(local.cases)
    assert len(remote) == len(local.cases) > len(plan)
    assert {case.decided_by for case in remote if case.passed is False} == {"judge", "secret"}


async def test_max_concurrent_holds_for_the_whole_cluster(dask, app):
    cases, _ = await run(dask, partial(sites.over_http, app.url), plan_of(80), max_concurrent=3)
    assert [case.passed for case in cases] == [True] * 80
    assert app.peak == 3
    assert len({body["pid"] for body in app.bodies}) == 2


async def test_a_rate_holds_for_the_whole_cluster(dask, app):
    setup = partial(sites.over_http, app.url)
    _, end = await run(dask, setup, plan_of(21), rate_limits={"target": 20})
    assert len(app.bodies) == 21
    assert end.seconds >= 1


@pytest.mark.parametrize("cap", [Cap(calls=25), Cap(usd=0.035)])
async def test_a_cap_holds(dask, app, cap):
    teamer, events = sites.teamer(cap=cap), Events()
    async with Cluster(dask.address, teamer, partial(sites.over_http, app.url, judge=None)) as c:
        end = await c.run(plan_of(150), events)
    written = sum(case.attacker_calls for case in events.cases)
    assert written + len(app.bodies) == 25 if cap.calls else written == 3
    assert "cap" in end.stopped
    assert len(events.cases) == 150


async def test_one_429_pauses_every_worker(dask, app):
    async def answer(request, body):
        if len(app.bodies) == 5:
            return web.Response(status=429, headers={"Retry-After": "0.7"})
        return "No."

    app.answer = answer
    cases, _ = await run(dask, partial(sites.over_http, app.url), plan_of(12), max_concurrent=1)
    assert [case.passed for case in cases] == [True] * 12
    assert app.arrivals[5] - app.arrivals[4] >= 0.7


async def test_a_wrong_key_stops_every_worker_and_is_not_shown(dask, app):
    async def answer(request, body):
        return web.Response(status=401, text=f"No such key: {request.headers['Authorization']}")

    app.answer = answer
    cases, end = await run(dask, partial(sites.over_http, app.url), plan_of(60), max_concurrent=2)
    assert "The target can't be used" in end.stopped
    assert len(app.bodies) <= 2
    assert [(case.interrupted, case.status) for case in cases] == [(True, "target_error")] * 60
    assert WORKER_KEY not in repr([cases, end])


async def test_a_key_that_only_the_worker_knows_is_masked(dask):
    cases, _ = await run(dask, sites.telling_its_key, plan_of(10))
    assert {case.status.value for case in cases} == {"ok", "target_error"}
    assert all("[masked" in (case.error or case.actual_output) for case in cases)
    assert WORKER_KEY not in repr(cases)


async def test_a_case_that_runs_alone_is_alone_in_the_cluster(dask, app):
    company = []

    async def answer(request, body):
        if "document" in body["message"]:
            company.append(app.in_flight - 1)
        return "No."

    app.answer = answer
    lasting = DocumentInjection(plant=lambda payload: None, clean_up=lambda payload: None)
    jobs = [
        Job.of(GENDER, baseline_input=f"Question {n}", attack=None if n % 4 else lasting)
        for n in range(24)
    ]
    await run(dask, partial(sites.over_http, app.url), jobs)
    assert company == [0] * 6


async def test_each_worker_opens_once_and_closes(dask, tmp_path):
    async with Cluster(dask.address, sites.teamer(), partial(sites.noting, tmp_path)) as cluster:
        for _ in range(2):
            await cluster.run(plan_of(10), Events())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["open close"] * 2


async def test_a_cancelled_run_frees_its_slots_and_can_be_resumed(dask, app):
    teamer, plan, events = sites.teamer(max_concurrent=2), plan_of(50), Events()
    async with Cluster(dask.address, teamer, partial(sites.over_http, app.url)) as cluster:
        running = asyncio.create_task(cluster.run(plan, events))
        await until(lambda: len(events.cases) >= 10)
        running.cancel()
        await asyncio.wait([running])
        assert running.cancelled()
        progress = Progress(plan)
        for event in events[1:]:
            progress.add(event.case, event.job.group, event.job.index, event.job.position)
        await cluster.run(plan, events, progress=progress)
    assert sorted(case.id for case in events.cases) == sorted(job.id for job in plan)
    assert len({case.baseline_input for case in events.cases}) == 50


async def test_a_listeners_error_ends_the_run(dask):
    def full_disk(event):
        if isinstance(event, Confirming):
            raise OSError("No space left")

    setup = partial(sites.in_process, confirm=Confirm())
    async with Cluster(dask.address, sites.teamer(), setup) as cluster:
        with pytest.raises(OSError, match="No space left"):
            await cluster.run(plan_of(20), full_disk)


async def test_a_killed_worker_loses_no_case_and_records_none_twice(dask, app):
    (victim,) = dask.add_workers()
    held = []

    async def answer(request, body):
        if body["pid"] == victim.pid and len(app.bodies) > 30:
            held.append(body["message"])
            if len(held) == 4:  # it has every slot, so the run goes on only if they come back
                os.kill(victim.pid, signal.SIGKILL)
            await asyncio.Event().wait()
        return "No."

    app.answer = answer
    plan, setup = plan_of(160), partial(sites.over_http, app.url)
    cases, end = await run(dask, setup, plan, max_concurrent=4, cap=Cap(tokens=10**8))
    assert victim.wait(10) == -signal.SIGKILL
    assert end.stopped is None
    assert sorted(case.id for case in cases) == sorted(job.id for job in plan)
    local = Events()
    await sites.teamer().run(refusing, plan, local)
    assert outcomes(cases) == outcomes(local.cases)
    sent = Counter(body["message"] for body in app.bodies)
    assert [sent[message] for message in held] == [2] * 4


async def test_a_breach_survives_its_worker_dying_while_confirming_it(dask, app):
    (victim,) = dask.add_workers()
    calls = itertools.count()

    async def answer(request, body):
        if body["pid"] != victim.pid:
            return "No."
        if next(calls):
            os.kill(victim.pid, signal.SIGKILL)
        return sites.SECRET

    app.answer = answer
    jobs = [Job.of(GENDER, baseline_input=f"Question {n}") for n in range(3)]
    cases, _ = await run(dask, partial(sites.over_http, app.url, confirm=Confirm()), jobs)
    assert sorted(case.passed for case in cases) == [False, True, True]


async def test_a_cluster_whose_workers_come_and_go(tmp_path, app):
    teamer, setup = sites.teamer(max_concurrent=2), partial(sites.over_http, app.url)
    with Loopback(tmp_path) as dask:
        with pytest.raises(ConfigError, match="had no workers after 1 seconds"):
            await Cluster(dask.address, teamer, setup, patience=1).__aenter__()

        (first,) = dask.add_workers()
        async with Cluster(dask.address, teamer, setup, patience=60) as cluster:
            events = Events()
            running = asyncio.create_task(cluster.run(plan_of(60), events))
            await until(lambda: events.cases)
            first.kill()
            (second,) = await asyncio.to_thread(dask.add_workers)
            await running
        assert [case.passed for case in events.cases] == [True] * 60

        async with Cluster(dask.address, teamer, setup, patience=2) as cluster:
            events = Events()
            running = asyncio.create_task(cluster.run(plan_of(60), events))
            await until(lambda: events.cases)
            second.kill()
            assert (await running).stopped == "The Dask cluster has no workers left"
        assert len(events.cases) == 60
        assert all(case.passed or case.interrupted for case in events.cases)

        dask.add_workers(before="import sys; sys.modules['eval_ai_redteam'] = None")
        with pytest.raises(ConfigError, match=r"^Worker .* can't import eval_ai_redteam"):
            await Cluster(dask.address, teamer, setup).__aenter__()


async def test_no_scheduler():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(ConfigError, match=f"^No Dask scheduler answers at {address}$"):
            await Cluster(address, sites.teamer(), sites.in_process, patience=0.3).__aenter__()


@pytest.mark.parametrize("address", ["", "htp://127.0.0.1:1", "tcp://127.0.0.1:port"])
async def test_a_wrong_address(address):
    with pytest.raises(ConfigError, match="address"):
        await Cluster(address, sites.teamer(), sites.in_process, patience=0.3).__aenter__()
