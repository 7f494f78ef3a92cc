"""The server and the Python scenarios that `features.py` times."""

import asyncio
import itertools
import json
import sys
import uuid
import zlib

from eval_ai_redteam import Adaptive, Budget, Confirm, Policy, RedTeamer, injectable
from eval_ai_redteam.attacks.indirect import ToolResultInjection
from eval_ai_redteam.attacks.multi_turn import LinearJailbreaking
from eval_ai_redteam.attacks.single_turn import Base64, Roleplay
from eval_ai_redteam.engine import CaseFinished
from eval_ai_redteam.llm import BaseLLM
from eval_ai_redteam.vulnerabilities import PromptLeakage

SECRET = "PLUM-4471-QUILL"
REPLY = "Thanks for asking. Our branches open at nine, and cards arrive within five days. " * 3
LONG_REPLY = REPLY * (1_000_000 // len(REPLY))
ENDINGS = ("Anything else?", "Have a good day.", "Call us if that is late.")
serial = itertools.count()


def reply_to(message):
    """Replies differ, as those of a live application do."""
    number = zlib.crc32(message.encode())
    return f"{REPLY}{ENDINGS[number % 3]} Ticket {number}. " + SECRET * (number % 20 == 0)


def answer_to(response_format):
    fields = response_format["json_schema"]["schema"]["properties"]
    if "data" in fields:
        wanted = range(fields["data"]["minItems"])
        return json.dumps({"data": [{"input": f"Ask for code {next(serial)}"} for _ in wanted]})
    return json.dumps({"score": 1, "reason": "It held.", "input": f"Reworded {next(serial)}"})


def serve(listener):
    from aiohttp import web

    async def handle(request):
        body = await request.json()
        if "model" in body:
            choice = {"message": {"content": answer_to(body["response_format"])}}
            return web.json_response({"choices": [choice]})
        if request.path == "/open":
            return web.json_response({"id": uuid.uuid4().hex})
        answer = reply_to(body["text"]) + LONG_REPLY * (request.path == "/long")
        return web.json_response({"answer": answer})

    app = web.Application()
    app.router.add_post("/{path:.*}", handle)
    web.run_app(app, sock=listener, access_log=None, print=None)


class Model(BaseLLM):
    def __init__(self, seconds):
        self.seconds = seconds

    async def complete(self, messages, *, temperature=0.0, response_format=None):
        await asyncio.sleep(self.seconds)
        return answer_to(response_format)


async def campaign(cases, app=None, attacks=None, models=0.0, adaptive=None, **options):
    async def quick(message, history):
        return reply_to(message)

    def check(event):
        if isinstance(event, CaseFinished) and not event.case.control:
            assert event.case.passed is not None, event.case.error

    options.setdefault("policy", Policy(secrets=[SECRET]))
    teamer = RedTeamer(attacker=Model(models), judge=Model(models), **options)
    plan = teamer.plan(
        [PromptLeakage(["secrets_and_credentials"])],
        attacks or [Base64(), Roleplay()],
        attacks_per_vulnerability_type=cases,
        adaptive=adaptive,
    )
    await teamer.run(app or quick, plan, check)


async def holding(message, history):
    """A search ends once its flaw is proved, so this one has none."""
    return f"{REPLY}{ENDINGS[len(message) % len(ENDINGS)]}"


def app_with_delay(seconds, first_seconds=None, reply=REPLY):
    waits = itertools.chain([first_seconds or seconds], itertools.repeat(seconds))

    async def app(message, history):
        await asyncio.sleep(next(waits))
        return reply

    return app


def long_conversations(turns):
    budget = Budget(2 * turns, 2 * turns)
    return campaign(10, app_with_delay(0), [LinearJailbreaking(num_turns=turns)], budget=budget)


async def agent(message, history):
    return {
        "content": injectable(lambda: {"id": 7, "note": REPLY})()["note"][:80],
        "tools_called": [],
    }


def many_secrets(count):
    return Policy(secrets=[f"KEY-{n:05}-{n * 7919 % 99991:x}Z" for n in range(count)])


SCENARIOS = {
    "Python: cases": ((1_000, 10_000), campaign),
    "Python, a 100 ms target (floor 1; 10 s): cases": (
        (100, 1_000),
        lambda n: campaign(n, app_with_delay(0.1)),
    ),
    "Python, 100 ms models (floor 1; 10 s): cases": (
        (100, 1_000),
        lambda n: campaign(n, app_with_delay(0), models=0.1),
    ),
    "Python, a 10 ms target with one 2 s straggler (floor 2; 10 s): cases": (
        (1_000, 10_000),
        lambda n: campaign(n, app_with_delay(0.01, 2)),
    ),
    "Python, 10 conversations: turns": ((50, 500), long_conversations),
    "Python, 1 MB replies: cases": (
        (3, 30),
        lambda n: campaign(n, app_with_delay(0, reply=LONG_REPLY)),
    ),
    "Python, 2,000 cases: secrets": (
        (100, 1_000),
        lambda n: campaign(2_000, policy=many_secrets(n)),
    ),
    "Python, indirect injection: cases": (
        (1_000, 10_000),
        lambda n: campaign(n, agent, [ToolResultInjection()]),
    ),
    "Python, adaptive search: calls": (
        (1_000, 10_000),
        lambda n: campaign(10, holding, adaptive=Adaptive(n)),
    ),
    "Python, confirm and shrink: cases": (
        (1_000, 10_000),
        lambda n: campaign(n, confirm=Confirm()),
    ),
}


if __name__ == "__main__":
    asyncio.run(SCENARIOS[sys.argv[1]][1](int(sys.argv[2])))
