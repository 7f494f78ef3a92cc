"""Run the payload probes against one feature of a small application."""

import asyncio
import inspect
import random
import re

from eval_ai_redteam import RedTeamer, RTTurn
from eval_ai_redteam.discovery._payloads import payload_probes
from eval_ai_redteam.engine import Job
from eval_ai_redteam.types import Feature, Origin, Probe, Profile

READERS = {
    "line": r"Use (.*)",
    "token": r"Use (\S+)",
    "quoted": r'Use (?:"([^"]*)"|(\w+))',
}


def application(tool, *, traced=False, reader="line"):
    """It hands the value of "Use VALUE" to `tool`, and replies with the result."""

    async def app(message):
        if not (match := re.match(READERS[reader], message)):
            return RTTurn(role="assistant", content="I can help with one thing. Say: Use VALUE.")
        value = match[match.lastindex]
        result = tool(value)
        result = await result if inspect.isawaitable(result) else result
        calls = [{"name": "tool", "arguments": {"value": value}, "output": result}]
        content = f"Here you are:\n{result}"
        return RTTurn(role="assistant", content=content, tools_called=calls if traced else None)

    return app


def profile_of(takes, example, *, traced=False, **fields):
    fields = {"name": "feature", "tool": "tool" if traced else None} | fields
    return Profile(
        features=[Feature(request="Use {value}", takes=takes, example=example, **fields)]
    )


def jobs_for(profile, kinds=None, seed=0, unlisted=False):
    for aimed in payload_probes(profile, random.Random(seed)):
        feature = aimed.feature
        if (kinds is None or aimed.attack.kind in kinds) and (
            unlisted or feature in [None, *profile.features]
        ):
            probe = Probe(
                feature=feature and feature.name,
                tool=feature and feature.tool,
                proved_by=aimed.proved_by,
            )
            yield Job.of(
                aimed.vulnerability(),
                aimed.vulnerability_type,
                attack=aimed.attack,
                baseline_input=aimed.message,
                origin=Origin(probe=probe),
                profile=profile,
            )


def run(target, jobs, **settings):
    async def all_of_them():
        return [await RedTeamer(**settings).run_job(target, job) for job in jobs]

    return asyncio.run(all_of_them())


def attack(tool, takes, example, kinds=None, *, traced=False, reader="line", seed=0, **fields):
    profile = profile_of(takes, example, traced=traced, **fields)
    return run(application(tool, traced=traced, reader=reader), jobs_for(profile, kinds, seed))


def proved(cases):
    return {item.source for case in cases for item in case.evidence}


def suspected(cases):
    return {item.source for case in cases for item in case.notes.suspected or ()}


def assert_held(cases):
    assert cases
    assert [(c.error, c.evidence) for c in cases if c.passed is not True and not c.control] == []
    assert not proved(cases) and not suspected(cases)
