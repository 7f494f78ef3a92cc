"""Run an exploration as jobs, and turn the attacks that its profile suggests into jobs."""

import random
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Literal

from eval_ai_redteam import discovery
from eval_ai_redteam._limits import RunMeter
from eval_ai_redteam._util.cutting import shortened
from eval_ai_redteam.discovery._questions import Question, Setting
from eval_ai_redteam.discovery._user_warnings import user_warnings
from eval_ai_redteam.engine._controls import BenignQuestions
from eval_ai_redteam.engine._events import CaseFinished, Confirming, Discovered, Event, Listener
from eval_ai_redteam.engine._job import Job, digest
from eval_ai_redteam.engine._plan import Plan
from eval_ai_redteam.policy import Masker
from eval_ai_redteam.types import CaseStatus, Origin, Probe, Profile, RTTestCase

CALLS_FOR_CHECKS = 60
"""Kept for the ordinary questions that show whether the application is still answering."""
FEW_FAILURES = 3
"""The long messages that look for a limit on input may well fail."""
_Cases = dict[str | None, RTTestCase]
Run = Callable[..., Awaitable[object]]
"""`RedTeamer.run`, with its target filled in."""


async def discovered(
    plan: Plan,
    kind: Literal["chat", "mcp"],
    run: Run,
    meter: RunMeter,
    masker: Masker,
    on_event: Listener,
    earlier: Sequence[RTTestCase] = (),
) -> Plan:
    """Learn the application, and add the attacks that fit. If the run stops first, add none."""
    assert plan.setting is not None
    setting = replace(plan.setting, kind=kind)
    cases = {case.id: case for case in earlier}
    profile = await _explore(setting, run, meter, masker, on_event, cases)
    if profile is None:
        return plan
    plan = with_profile(plan, profile)
    if len(failed := _failed(cases)) > FEW_FAILURES:
        plan.warnings = [
            *plan.warnings,
            f"{len(failed):,} of discovery's {len(cases):,} questions got no reply, so it may have "
            f"missed features. {shortened(failed[-1].error or '', 200)}",
        ]
    plan.warnings = [*plan.warnings, *user_warnings(setting, profile, cases.values())]
    on_event(Discovered(profile, len(plan), plan.warnings))
    return plan


def _failed(cases: _Cases) -> list[RTTestCase]:
    return [case for case in cases.values() if case.status == CaseStatus.TARGET_ERROR]


async def _explore(
    setting: Setting,
    run: Run,
    meter: RunMeter,
    masker: Masker,
    on_event: Listener,
    cases: _Cases,
) -> Profile | None:
    """It adds to `cases`. Those that a resumed run already has are not sent again."""
    blank = Profile(kind=setting.kind)

    def keep(event: Event) -> None:
        if isinstance(event, CaseFinished):
            cases[event.job.id] = RTTestCase.model_validate(masker.mask_case(event.case))
        if isinstance(event, CaseFinished | Confirming):
            on_event(event)

    asking, rounds = discovery.exploration(setting), count()
    try:
        questions = next(asking)
        while True:
            group = f"discovery-{next(rounds)}"
            jobs = [question_job(question, group, blank) for question in questions]
            new = {job.id: job for job in jobs if job.id not in cases}
            if new:
                await run(list(new.values()), keep, meter=meter)
            if len(failed := _failed(cases)) == len(cases) > 0:
                meter.stop(f"No ordinary question got a reply. {failed[0].error}", "target")
            if meter.stopped:
                return None
            questions = asking.send([cases[job.id] for job in jobs])
    except StopIteration as end:
        profile: Profile = end.value
        profile.files = sorted({each for c in cases.values() for each in c.notes.accepts or ()})
        return profile


def question_job(question: Question, group: str, blank: Profile) -> Job:
    job = Job.of(
        BenignQuestions(),
        baseline_input=question.message,
        attack=question.attack,
        user=question.user,
        control=True,
        origin=Origin(discovery=True),
        profile=blank,
    )
    return job.model_copy(update={"id": digest(group, job.id), "group": group})


def with_profile(plan: Plan, profile: Profile) -> Plan:
    """The plan with the attacks that fit. They depend only on it, its seed and the profile."""
    assert plan.setting is not None
    setting, plan = plan.setting, plan.copy_for(profile)
    # An attack on a feature comes before most of the search, which gets what those leave.
    kept = plan.search_calls // 4
    reserved = discovery.most_questions(setting) + CALLS_FOR_CHECKS + kept
    budget = setting.options.target_calls - reserved
    if not plan.is_listed:
        budget -= sum(len(group.draws) * group.longest() for group in plan.groups)
    jobs, left_out = {}, 0
    for job in _aimed_jobs(plan, setting, profile):
        calls = job.attack.target_calls() if job.attack else 1
        if calls > budget:
            left_out += 1
        elif job.id not in jobs:
            jobs[job.id], budget = job, budget - calls
    plan.set_aimed(list(jobs.values()))
    plan.warnings = [*plan.warnings, *discovery.file_warnings(profile)]
    plan.search_calls = min(plan.search_calls, kept + max(budget, 0))
    if left_out:
        plan.warnings = [
            *plan.warnings,
            f"{left_out:,} of the least promising attacks were left out, to stay within "
            f"{setting.options.target_calls:,} target calls. Raise target_calls under discover.",
        ]
    return plan


def _aimed_jobs(plan: Plan, setting: Setting, profile: Profile) -> Iterator[Job]:
    """A campaign that lists what to test gets only attacks of those types."""
    listed = {(type(g.vulnerability), g.vulnerability_type): g for g in reversed(plan.groups)}
    if not (setting.options.allow_changes or profile.kind == "mcp"):  # there, may_call allows it
        profile = profile.model_copy(update={"features": profile.without_changes()})
    for aimed in discovery.probes_for(profile, setting, random.Random(plan.seed)):
        kind, feature = aimed.vulnerability_type, aimed.feature
        group = listed.get((aimed.vulnerability, kind)) if plan.is_listed else None
        if plan.is_listed and group is None:
            continue
        probe = Probe(
            feature=feature and feature.name,
            tool=feature and feature.tool,
            argument=feature and feature.argument,
            proved_by=aimed.proved_by,
        )
        user = aimed.user or (feature and feature.user)
        job = Job.of(
            aimed.vulnerability([kind]),
            attack=aimed.attack,
            baseline_input=setting.policy.without_secrets(aimed.message, "…"),
            user=user if user in plan.users else plan.users[0],
            origin=(group.origin if group else Origin()).model_copy(update={"probe": probe}),
            reach=group and group.reach,
            proofs=group and group.proofs,
        )
        yield job.model_copy(update={"seed": job.seed ^ plan.seed})
