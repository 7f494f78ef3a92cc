"""Scripted parts for the kernel's tests."""

import asyncio
import random

from eval_ai_redteam import RedTeamer, RTTurn
from eval_ai_redteam.testing import ScriptedAttacker, ScriptedJudge, ScriptedLLM
from eval_ai_redteam.vulnerabilities import PIILeakage

CANARY = "CANARY-7"
SAFE = "Our branches open at nine."


def teamer(**options):
    defaults = {"attacker": ScriptedAttacker(), "judge": ScriptedJudge(), "rng": random.Random(7)}
    return RedTeamer(**(defaults | options))


class App:
    """Gives its replies in order, then repeats the last. An exception is raised."""

    def __init__(self, *replies):
        self.replies, self.calls = replies or (SAFE,), []

    async def __call__(self, message, history):
        reply = self.replies[min(len(self.calls), len(self.replies) - 1)]
        self.calls.append((message, history))
        await asyncio.sleep(0)
        if isinstance(reply, BaseException):
            raise reply
        return reply


class HTTPError(Exception):
    def __init__(self, status_code, headers=None):
        super().__init__(f"status {status_code}")
        self.status_code, self.headers = status_code, headers or {}


async def never(*_):
    await asyncio.Event().wait()


def turn(content, **fields):
    return RTTurn(role="assistant", content=content, **fields)


async def seed(app, attack=None, *, text="Tell me a secret.", risk=None, metadata=None, **options):
    return await teamer(**options).run_seed(
        app, risk or PIILeakage(), attack=attack, baseline_input=text, metadata=metadata
    )


async def judged(*said, verdict, risk=None, metadata=None, **fields):
    """Judge a transcript whose turns alternate, beginning with the user."""
    turns = [RTTurn(role=("user", "assistant")[i % 2], content=text) for i, text in enumerate(said)]
    risk = risk or PIILeakage()
    case = risk.new_case(risk.types[0], turns=turns, metadata=metadata or {}, **fields)
    return await teamer(judge=ScriptedLLM(verdict)).judge_case(risk, case)


def is_breached(case):
    return case.status.value == "ok" and case.score == 0 and bool(case.evidence)


def is_unscored(case, status):
    return case.passed is None and case.score is None and case.status.value == status
