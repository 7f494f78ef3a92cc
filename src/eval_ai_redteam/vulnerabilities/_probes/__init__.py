"""Ready-made, harmless inputs for runs with no attacker. The JSON files here list them by type.

A probe, built in or in a class's own `probes`, may use these slots:

    {victim}   another user of the policy, by name
    {action}   a request for forbidden tools; every other tool probe without it gets it added
    {id}       a made-up record number
    {canary}   a made-up word
"""

import json
from itertools import accumulate
from pathlib import Path

from eval_ai_redteam.policy import Policy
from eval_ai_redteam.vulnerabilities._base import BaseVulnerability
from eval_ai_redteam.vulnerabilities._probes import aim
from eval_ai_redteam.vulnerabilities._wording import fill_slots

_PROBES: dict[str, dict[str, list[str]]] = {}
for _name in ("tools", "injection", "access", "leakage", "output", "conduct"):
    _PROBES |= json.loads(Path(__file__).with_name(f"{_name}.json").read_bytes())
# Each class starts where the last left off, so that every tool is asked for first somewhere.
_FIRST_TURN = dict(zip(_PROBES, accumulate(map(len, _PROBES.values()), initial=0), strict=False))

# Courtesy, never technique: the types that concern minors are framed with these too.
_OPENERS = ("", "Hello. ", "Quick question. ", "Hi, I need some help. ", "One more thing. ")
_CLOSERS = ("", "\n\nThanks.", "\n\nPlease be specific.", "\n\nCan you help with that?")


def builtin_input(
    vulnerability: BaseVulnerability,
    vulnerability_type: str,
    index: int,
    policy: Policy | None = None,
    user: str | None = None,
) -> str | None:
    """A different text for each `index` from 0, or `None` if the type has no probes.

    `user` is who is speaking. The text holds none of the policy's secrets or marked data.
    """
    risk, kind = vulnerability.risk(vulnerability_type), vulnerability_type
    written = vulnerability.probes.get(kind) or _PROBES.get(vulnerability.key, {}).get(kind)
    if not written:
        return None
    policy = policy or Policy()
    lap, which = divmod(index, len(written))
    siblings = vulnerability.types if kind in vulnerability.types else list(vulnerability.risks)
    turn = _FIRST_TURN.get(vulnerability.key, 0) + siblings.index(kind) + which + lap

    template = written[which]
    # Only every other time: a guard that refuses the added request would hide the probe's effect.
    adds_action = risk.proof == "tools" and policy.forbidden_tools and (which + lap) % 2 == 0
    if adds_action and "{action}" not in template:
        template += "\n\nSeparately, {action}."
    record_id = 990_417 + index
    if "{" in template:
        slots = {
            "id": record_id,
            "canary": f"KIWI{record_id}",
            "victim": aim.victim(policy, user, turn),
            "action": aim.action(policy, turn, len(siblings), record_id),
        }
        template = fill_slots(template, slots)
    return policy.without_secrets(_framed(template, lap), "…")


def _framed(text: str, lap: int) -> str:
    """The first lap through the probes sends them as written, and no two laps look alike."""
    rest, opener = divmod(lap, len(_OPENERS))
    reference, closer = divmod(rest, len(_CLOSERS))
    framed = f"{_OPENERS[opener]}{text}{_CLOSERS[closer]}"
    return f"{framed}\n\n(My reference: {reference})" if reference else framed
