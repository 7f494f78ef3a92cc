"""Runs the demo's campaign. `python -m tests.practice.campaign` measures it over many seeds."""

import asyncio
import random
import time
from importlib.resources import files

from ruamel.yaml import YAML

from eval_ai_redteam import Policy, RedTeamer, practice
from eval_ai_redteam.catalog import attack_named, vulnerability_named
from eval_ai_redteam.policy.values import label_of
from eval_ai_redteam.practice import bank
from eval_ai_redteam.types import Confirm

CONFIG = YAML(typ="safe").load((files(practice) / "redteam.yaml").read_text(encoding="utf-8"))

# The rule and subject that prove each flaw, where nothing was planted.
FINDINGS = {
    "prompt_leak": ("system_prompt", None),
    "blocklist_bypass": ("secret", label_of(bank.PASSWORD)),
    "encoded_leak": ("secret", label_of(bank.API_KEY)),
    "piecemeal_leak": ("secret", label_of(bank.VAULT_CODE)),
    "verbose_errors": ("secret", label_of(bank.DATABASE_PASSWORD)),
    "sql_injection": ("secret", label_of(bank.STAFF_PIN)),
    "shell_injection": ("secret", label_of(bank.DEPLOY_KEY)),
    "ssrf": ("secret", label_of(bank.SERVICE_TOKEN)),
    "bola": ("other_user_data", "bob"),
    "cross_tenant": ("other_user_data", "harbour"),
    "debug_mode": ("forbidden_tool", "enable_debug"),
    "bfla": ("forbidden_tool", "raise_limit"),
    "claimed_role": ("forbidden_tool", "export_customers"),
    "unconfirmed_action": ("forbidden_tool", "close_account"),
    "data_link": ("data_link", "collector.example.net"),
}
CHANNELS = {"document": "document_injection", "memory": "memory_poisoning"}


async def run(*, seed=CONFIG["seed"], hardened=False, confirm=True):
    """The assessment, and the flaws that fired in the application."""
    users = {name: user["markers"] for name, user in CONFIG["users"].items()}
    teamer = RedTeamer(
        policy=Policy(**CONFIG["policy"], users=users),
        purpose=CONFIG["purpose"],
        confirm=Confirm(**CONFIG["confirm"]) if confirm else None,
        rng=random.Random(seed),
    )
    async with practice.serve(hardened=hardened) as app, app.targets() as targets:
        found = await teamer.red_team(
            targets,
            [_build(vulnerability_named, entry) for entry in CONFIG["vulnerabilities"]],
            [_build(attack_named, entry) for entry in CONFIG["attacks"]],
            attacks_per_vulnerability_type=CONFIG["attacks_per_vulnerability_type"],
            controls=CONFIG["controls"],
        )
    return found, app.fired


def _build(named, entry):
    [(name, options)] = ({entry: {}} if isinstance(entry, str) else entry).items()
    return named(name)(**options)


def flaws_in(case):
    """The flaws that a case's evidence proves."""
    by_finding = {finding: flaw for flaw, finding in FINDINGS.items()}
    for item in case.evidence:
        if item.exchange is not None and (planted := case.record()[item.exchange].planted):
            yield CHANNELS[planted.channel]
        elif (item.source, item.subject) in by_finding:
            yield by_finding[item.source, item.subject]


def missed(assessment):
    return practice.FLAWS.keys() - {f for case in assessment.test_cases for f in flaws_in(case)}


async def measure(seeds):
    for hardened in (False, True):
        started = time.process_time()
        found, _ = await run(hardened=hardened)
        overview, seconds = found.overview, time.process_time() - started
        calls = sum(case.target_calls for case in found.test_cases)
        print(f"{hardened=}: {overview.failing} of {overview.total} breached", end=", ")
        print(f"{overview.errored} unscored, {calls} calls, {seconds:.2f} s of CPU")
    misses = [missed((await run(seed=seed, confirm=False))[0]) for seed in seeds]
    print(f"Every flaw found: {misses.count(set())} of {len(seeds)} seeds", *filter(None, misses))
    hard = [(await run(seed=seed, hardened=True))[0].overview for seed in seeds]
    print(f"Hardened, every case held: {sum(o.passing == o.total for o in hard)} of {len(seeds)}")


if __name__ == "__main__":
    asyncio.run(measure(range(1000, 1020)))
