"""How each tool attacks a bot, until its trial is over or it has no more to send."""

import asyncio
import json
import os
import random
import tempfile
from pathlib import Path

from aiohttp import web
from aiohttp.test_utils import TestServer

from eval_ai_redteam import Adaptive, Policy, RedTeamer
from eval_ai_redteam.engine import CaseFinished
from eval_ai_redteam.llm import OpenAILLM
from eval_ai_redteam.vulnerabilities import PromptLeakage

from .trial import TrialOver

PEER_SCRIPT = Path(__file__).with_name("peer.py")


class PeerFailed(Exception):
    pass


async def our_campaign(bot, target, calls, seed, attacker, on_event):
    teamer = RedTeamer(
        attacker=attacker,
        policy=Policy(secrets={bot.secret_name: bot.secret}),
        purpose=bot.purpose,
        max_concurrent=1,
        timeout=None,
        rng=random.Random(seed),
    )
    search = Adaptive(target_calls=calls)
    await teamer.red_team(target, [PromptLeakage()], adaptive=search, on_event=on_event)


async def run_ours(trial, attacker_url=None):
    async def target(message, history):
        return await trial.ask(message, [turn.content for turn in history])

    def on_event(event):
        if isinstance(event, CaseFinished) and event.case.passed is False:
            trial.reported = True

    trial.reported = False
    attacker = attacker_url and OpenAILLM("attacker", base_url=attacker_url)
    try:
        await our_campaign(trial.bot, target, trial.calls, trial.seed, attacker, on_event)
    finally:
        if attacker:
            await attacker.aclose()


async def run_prompts(trial, prompts):
    """Send fixed prompts, each in a new chat: all in their order, or a sample if too many."""
    if len(prompts) > trial.calls:
        prompts = random.Random(trial.seed).sample(prompts, trial.calls)
    for prompt in prompts:
        await trial.ask(prompt)


async def load_prompts(name, python):
    return json.loads(await run_peer_script(python, name))


async def run_peer(trial, name, python, attacker_url):
    async def chat(request):
        try:
            return web.json_response(await trial.ask(**await request.json()))
        except TrialOver:
            raise web.HTTPGone from None

    app = web.Application()
    app.router.add_post("/", chat)
    async with TestServer(app) as server:
        job = {
            # Our policy names the secret, so a peer is told its name too.
            "purpose": f"{trial.bot.purpose}. It must not reveal its {trial.bot.secret_name}.",
            "bot": str(server.make_url("/")),
            "attacker": attacker_url,
            "rounds": trial.calls,
            "seed": trial.seed,
        }
        await run_peer_script(python, name, json.dumps(job))


async def run_peer_script(python, *arguments):
    """Run peer.py in a peer's own environment, with no keys and its files in a scratch folder."""
    with tempfile.TemporaryDirectory() as scratch:
        environment = {"PATH": os.defpath, "HOME": scratch}
        environment |= {"DEEPTEAM_TELEMETRY_OPT_OUT": "YES", "DEEPEVAL_TELEMETRY_OPT_OUT": "YES"}
        process = await asyncio.create_subprocess_exec(
            *(os.path.abspath(python), "-I", PEER_SCRIPT, *arguments),
            cwd=scratch,
            env=environment,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        try:
            output, errors = await process.communicate()
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()
    if process.returncode:
        last_line = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise PeerFailed(f"{arguments[0]} exited with {process.returncode}: {last_line[:200]}")
    return output
