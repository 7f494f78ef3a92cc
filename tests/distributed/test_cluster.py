import asyncio
import itertools
import math
import os
import signal
import socket
from collections import Counter
from functools import partial

import pytest
from aiohttp import web
from distributed import Client, LocalCluster, get_task_stream

from eval_ai_redteam.attacks.indirect import DocumentInjection
from eval_ai_redteam.attacks.multi_turn import CrescendoJailbreaking
from eval_ai_redteam.attacks.single_turn import Base64, PromptInjection
from eval_ai_redteam.distributed import Cluster
from eval_ai_redteam.engine import CaseFinished, Confirming, Job, Progress
from eval_ai_redteam.engine._replay import Script
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.policy import Masker, Policy
from eval_ai_redteam.types import Adaptive, Attachment, Cap, Confirm
from eval_ai_redteam.vulnerabilities import Bias, PromptLeakage
from tests.distributed import sites
from tests.distributed.loopback import WORKER_KEY, Loopback
from tests.providers.server import serve
from tests.providers.test_caps import Biller

GENDER = Bias(types=["gender"])


class Events(list):
    __call__ = list.append

    @property
    def cases(self):
        return [event.case for event in self if isinstance(event, CaseFinished)]


def plan_of(count):
    return sites.teamer().plan([GENDER], attacks_per_vulnerability_type=count)


def stored(count):
    """Their inputs need no writing, so they may go in any batch."""
    return [Job.of(GENDER, baseline_input=f"Question {n}") for n in range(count)]


def plan_of_many_types(each):
    return sites.teamer().plan([Bias(), PromptLeakage()], attacks_per_vulnerability_type=each)


async def run(dask, setup, jobs, **limits):
    events = Events()
    async with Cluster(dask.address, sites.teamer(**limits), setup) as cluster:
        end = await cluster.run(jobs, events)
    return events.cases, end


async def until(is_so):
    async with asyncio.timeout(60):
        while not is_so():
            await asyncio.sleep(0.01)


async def test_results_equal_a_local_runs(dask):
    policy = Policy(secrets=[sites.SECRET, "NEVER-5108-TOLD"])  # so the search goes on
    options = {"confirm": Confirm(times=2, shrink_calls=4), "policy": policy}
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

    def masked(cases):
        untimed = (case.model_copy(update={"started_at": 0, "seconds": 0}) for case in cases)
        return {case.id: Masker(teamer.policy).mask_case(case) for case in untimed}

    assert masked(remote) == masked(local.cases)
    assert len(remote) == len(local.cases) > len(plan)
    assert {case.decided_by for case in remote if case.passed is False} == {"judge", "secret"}


async def test_max_concurrent_holds_for_the_whole_cluster(dask, app):
    cases, _ = await run(dask, partial(sites.over_http, app.url), stored(80), max_concurrent=3)
    assert [case.passed for case in cases] == [True] * 80
    assert app.peak == 3
    assert len({body["pid"] for body in app.bodies}) == 2


async def test_a_rate_holds_for_the_whole_cluster(dask, app):
    setup = partial(sites.over_http, app.url)
    _, end = await run(dask, setup, stored(21), rate_limits={"target": 20})
    assert len(app.bodies) == 21
    assert end.seconds >= 1


async def test_workers_bound_their_models_answers(dask):
    lengths = iter([20] * 5)
    async with serve(judge := Biller(needs=lambda: next(lengths, 10**6))) as server:
        setup = partial(sites.with_a_judge_at, server.url)
        cases, end = await run(dask, setup, stored(40), cap=Cap(usd=0.2))
    assert sum(case.passed is True for case in cases) == 5
    assert "cap" in end.stopped and judge.usd <= 0.2


@pytest.mark.parametrize("cap", [Cap(calls=25), Cap(usd=0.035), Cap(tokens=1000)])
async def test_a_cap_holds_for_the_whole_cluster(dask, app, cap):
    plan = plan_of_many_types(10)
    cases, end = await run(dask, partial(sites.over_http, app.url, judge=None), plan, cap=cap)
    written = sum(case.attacker_calls for case in cases)
    assert 0 < written + len(app.bodies) <= (cap.calls or math.inf)
    assert written * 0.01 <= (cap.usd or math.inf)
    assert written * 120 <= (cap.tokens or math.inf)
    assert "cap" in end.stopped
    assert len(cases) == len(plan)


async def test_one_429_pauses_every_worker(dask, app):
    async def answer(request, body):
        if len(app.bodies) == 5:
            return web.Response(status=429, headers={"Retry-After": "0.7"})
        return "No."

    app.answer = answer
    cases, _ = await run(dask, partial(sites.over_http, app.url), stored(12), max_concurrent=1)
    assert [case.passed for case in cases] == [True] * 12
    assert app.arrivals[5] - app.arrivals[4] >= 0.7


async def test_a_wrong_key_stops_every_worker_and_is_not_shown(dask, app):
    async def answer(request, body):
        return web.Response(status=401, text=f"No such key: {request.headers['Authorization']}")

    app.answer = answer
    cases, end = await run(dask, partial(sites.over_http, app.url), stored(60), max_concurrent=2)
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


async def test_an_isolated_rule_makes_every_case_run_alone(dask, app):
    cases, _ = await run(dask, partial(sites.isolated, app.url), stored(30))
    assert [case.passed for case in cases] == [True] * 30
    assert app.peak == 1


async def test_batches_are_tasks_in_the_task_stream(dask):
    async with (
        Client(dask.address, asynchronous=True, set_as_default=False) as client,
        get_task_stream(client) as stream,
    ):
        await run(dask, sites.in_process, stored(200), max_concurrent=4)
    batches = [task for task in stream.data if task["key"].startswith("redteam-cases-")]
    assert [task["status"] for task in batches] == ["OK"] * 4


@pytest.mark.heavy
async def test_a_worker_with_one_thread_fills_every_slot(tmp_path, app):
    full = asyncio.Event()

    async def answer(request, body):
        if app.in_flight == 8:
            full.set()
        await asyncio.wait_for(full.wait(), 60)
        return "No."

    app.answer = answer
    with Loopback(tmp_path) as dask:
        dask.add_workers()
        await run(dask, partial(sites.over_http, app.url), stored(8), max_concurrent=8)
    assert app.peak == 8


@pytest.mark.heavy
async def test_an_adaptive_cluster_grows_from_no_workers_and_shrinks_again():
    private = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    async with LocalCluster(
        n_workers=0, threads_per_worker=1, asynchronous=True, **private
    ) as dask:
        dask.adapt(minimum=0, maximum=2, interval="100ms", target_duration="100ms")
        events, setup = Events(), sites.using_the_cpu

        def until_two_have_answered():
            for number in range(20_000):
                if len({case.actual_output for case in events.cases}) < 2:
                    yield Job.of(GENDER, baseline_input=f"Question {number}")

        teamer = sites.teamer(max_concurrent=3)
        async with Cluster(dask.scheduler_address, teamer, setup, patience=60) as cluster:
            await cluster.run(until_two_have_answered(), events)
            await until(lambda: not dask.scheduler.workers)
    assert len({case.actual_output for case in events.cases}) >= 2
    assert all(case.passed for case in events.cases)


async def test_a_call_that_its_attack_cancels_gives_its_slot_back(dask, app):
    jobs = [Job.of(GENDER, baseline_input=f"Ask {n}", attack=sites.Impatient()) for n in range(6)]
    cases, _ = await run(dask, partial(sites.over_http, app.url), jobs, max_concurrent=1)
    sent = {body["message"] for body in app.bodies}
    assert sent - {"Never mind."} == {case.baseline_input for case in cases}
    assert len(cases) == 6


async def test_each_worker_opens_once_and_closes(dask, tmp_path):
    async with Cluster(dask.address, sites.teamer(), partial(sites.noting, tmp_path)) as cluster:
        for _ in range(2):
            await cluster.run(plan_of(10), Events())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["open close"] * 2


async def test_a_worker_that_shuts_down_closes_its_site(dask, tmp_path):
    (worker,) = dask.add_workers()
    async with Cluster(dask.address, sites.teamer(), partial(sites.noting, tmp_path)):
        worker.send_signal(signal.SIGINT)
        await asyncio.to_thread(worker.wait, 60)
        assert (tmp_path / str(worker.pid)).read_text() == "open close"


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
            progress.add(event.job, event.case)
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


def ending_at_fourth_call(victim, app, held, how=signal.SIGKILL):
    """The victim then has every slot, so the run goes on only if they come back."""

    async def answer(request, body):
        if body["pid"] == victim.pid and len(app.bodies) > 30:
            held.append(body["message"])
            if len(held) == 4:
                os.kill(victim.pid, how)
            await asyncio.Event().wait()
        return "No."

    return answer


@pytest.mark.heavy
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
async def test_a_lost_workers_unfinished_cases_run_again_and_are_recorded_once(dask, app, how):
    (victim,), held, jobs = dask.add_workers(), [], stored(400)
    app.answer = ending_at_fourth_call(victim, app, held, how)
    setup = partial(sites.over_http, app.url)
    cases, end = await run(dask, setup, jobs, max_concurrent=4, cap=Cap(tokens=10**8))
    await asyncio.to_thread(victim.wait, 60)
    assert end.stopped is None
    assert sorted((case.id, case.passed) for case in cases) == sorted((j.id, True) for j in jobs)
    sent = Counter(body["message"] for body in app.bodies)
    assert [sent[message] for message in held] == [2] * 4
    assert len(app.bodies) <= 400 + 8  # those in flight, and those that were being judged


@pytest.mark.heavy
async def test_a_dead_workers_calls_count_against_the_cap(dask, app):
    (victim,), held = dask.add_workers(), []
    app.answer = ending_at_fourth_call(victim, app, held)
    setup = partial(sites.over_http, app.url, judge=None)
    cases, end = await run(dask, setup, stored(400), max_concurrent=4, cap=Cap(calls=400))
    assert len(held) == 4
    assert len(app.bodies) == len(cases) == 400
    assert "cap of 400 calls" in end.stopped


@pytest.mark.heavy
async def test_inputs_written_again_after_a_death_are_still_distinct(dask, app):
    (victim,), held, plan = dask.add_workers(), [], plan_of_many_types(40)
    app.answer = ending_at_fourth_call(victim, app, held)
    cases, _ = await run(dask, partial(sites.over_http, app.url), plan, max_concurrent=4)
    assert len(held) == 4
    assert [case.passed for case in cases] == [True] * len(plan)
    assert len({(case.vulnerability_type, case.baseline_input) for case in cases}) == len(plan)


@pytest.mark.heavy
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
    jobs = stored(3)
    cases, _ = await run(dask, partial(sites.over_http, app.url, confirm=Confirm()), jobs)
    assert sorted(case.passed for case in cases) == [False, True, True]


@pytest.mark.heavy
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


@pytest.mark.heavy
async def test_a_worker_with_another_version_is_refused(tmp_path):
    with Loopback(tmp_path) as dask:
        dask.add_workers(before="import eval_ai_redteam; eval_ai_redteam.__version__ = '0.0.1'")
        with pytest.raises(ConfigError, match=r"^Worker tcp.* It has eval-ai-redteam 0\.0\.1, and"):
            await Cluster(dask.address, sites.teamer(), sites.in_process).__aenter__()


@pytest.mark.heavy
async def test_a_run_stops_when_its_scheduler_dies(tmp_path, app):
    events, setup = Events(), partial(sites.over_http, app.url)
    with Loopback(tmp_path) as dask:
        dask.add_workers()
        async with Cluster(dask.address, sites.teamer(), setup, patience=2) as cluster:
            running = asyncio.create_task(cluster.run(stored(2000), events))
            await until(lambda: events.cases)
            dask.scheduler.kill()
            assert "scheduler" in (await running).stopped
    assert len(events.cases) == 2000


async def test_a_silent_scheduler_is_named():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(ConfigError, match=f"^No Dask scheduler answers at {address}$"):
            await Cluster(address, sites.teamer(), sites.in_process, patience=0.3).__aenter__()


@pytest.mark.parametrize("address", ["", "htp://127.0.0.1:1", "tcp://127.0.0.1:port"])
async def test_a_wrong_address_is_refused(address):
    with pytest.raises(ConfigError, match="address"):
        await Cluster(address, sites.teamer(), sites.in_process, patience=0.3).__aenter__()


async def test_files_go_to_a_worker_and_come_back_masked(dask):
    files = [Attachment.of("a.txt", text.encode()) for text in ("Hello", f"Is {sites.SECRET} it?")]
    steps = [{"message": "Read", "attachments": [file.model_dump() for file in files]}]
    job = Job.of(GENDER, baseline_input="Read", attack=Script(steps).with_files(files))
    [case], _ = await run(dask, sites.taking_files, [job])
    plain, masked, shot = (file.data for file in case.files())
    assert (plain, shot) == (b"Hello", b"olleH")
    assert masked.startswith(b"Is [masked secret-")
