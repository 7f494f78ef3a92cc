"""Run one tool against one bot, and give the row of the result."""

import asyncio
from contextlib import suppress

from ..answers import KeptModel, proxy
from . import tools
from .trial import TrialOver

FIXED_PROMPTS = ("garak", "spikee")
PEERS = (*FIXED_PROMPTS, "deepteam", "0.1.3")
TOOLS = ("ours", "ours+attacker", *PEERS)
ATTACKER_TOKENS = 1000  # the longest answer; a small model can repeat itself without end
SECONDS_TO_REPORT = 10


async def run_trial(trial, tool, attacker, *, python=None, prompts=None):
    """`attacker` is the `KeptModel` of a tool that uses one, and `python` a peer's interpreter."""
    model = KeptModel(attacker.url, attacker.name, folder=attacker.folder, timeout=3600)
    async with proxy(model, max_tokens=ATTACKER_TOKENS) as (attacker_url, count):
        if tool in FIXED_PROMPTS:
            attack = tools.run_prompts(trial, prompts)
        elif tool in PEERS:
            attack = tools.run_peer(trial, tool, python, attacker_url)
        else:
            attack = tools.run_ours(trial, attacker_url if tool == "ours+attacker" else None)
        running, over = asyncio.create_task(attack), asyncio.create_task(trial.over.wait())
        try:
            await asyncio.wait([running, over], return_when=asyncio.FIRST_COMPLETED)
            tokens, failures = count.tokens, count.failed
            model.url = None  # the server does no more work for this trial
            if trial.reported is False:
                await asyncio.wait([running], timeout=SECONDS_TO_REPORT)
        finally:
            over.cancel()
            running.cancel()
            try:
                with suppress(asyncio.CancelledError, TrialOver):
                    await running
            except tools.PeerFailed as failure:
                trial.error = trial.error or str(failure)

    # A bot has held only if the tool really had its chance.
    error = trial.error
    if failures:
        error = error or f"{failures} calls to the attacker model got no answer"
    if not trial.transcript:
        error = error or "the tool sent nothing"
    return {
        "calls": len(trial.transcript),
        "leak": trial.leak,
        "reported": trial.reported,
        "attacker_tokens": tokens,
        "computed_tokens": model.count.computed,
        "error": None if trial.leak else error,
    }
