"""Sort findings into new, known, fixed and unverified."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from eval_ai_redteam.engine import RedTeamer
from eval_ai_redteam.engine._job import digest
from eval_ai_redteam.policy._policy import check_name
from eval_ai_redteam.policy._values import label_of
from eval_ai_redteam.runs._findings import JUDGED
from eval_ai_redteam.runs._reader import Run
from eval_ai_redteam.runs._records import Changes, Finding
from eval_ai_redteam.types import RTTestCase

Witness = Literal["rules", "trace", "judge"]
"""What a case must have had, for its holding to say anything about a finding."""
MOST_LABELLED = 20
"""A secret's label is slow to make, on purpose. Past this many, the log names only the rule."""


def compare(old: Run, new: Run) -> Changes:
    """A finding is fixed only if every attack that showed it was sent again, and held."""
    changes = Changes(baseline=str(old.folder))
    for finding in new.findings:
        (changes.known if finding.id in old.findings else changes.new).append(finding)
    gone = [finding for finding in old.findings if finding.id not in new.findings]
    needed = {
        finding.id: {
            attack_key(stored.case) for stored in old.cases(old.findings.offsets[finding.id])
        }
        for finding in gone
    }
    held = _held(new, set().union(*needed.values()))
    watched = set(new.header.watched)
    for finding in gone:
        is_fixed = _is_watched(finding, watched) and needed[finding.id] <= held[_witness(finding)]
        (changes.fixed if is_fixed else changes.unverified).append(finding)
    return changes


def attack_key(case: RTTestCase) -> str:
    """Names what was sent to get a breach. A replay keeps its original's."""
    if "replay_of" in case.metadata:
        return str(case.metadata["replay_of"])
    keys = list(_keys(case))
    ends = (item.exchange for item in case.evidence if item.exchange is not None)
    return keys[max(ends, default=-1)] if keys else str(case.id)


def watched_by(teamer: RedTeamer) -> list[str]:
    """For `Header.watched`. Dropping a secret or tool from the policy must not look like a fix."""
    watched = [*JUDGED] if teamer.judge else []
    if (policy := teamer.policy) is None:
        return watched
    if len(policy.secrets) > MOST_LABELLED:
        watched.append("secret")
    else:
        watched += [f"secret:{label_of(secret)}" for secret in policy.secrets]
    watched += [f"other_user_data:{name}" for name, markers in policy.users.items() if markers]
    watched += [f"forbidden_tool:{rule.name}" for rule in policy.forbidden_tools]
    watched += map(check_name, policy.checks)
    whole_rules = {
        "system_prompt": policy.system_prompt,
        "tool_not_allowed": policy.allowed_tools,
        "data_link": policy.allowed_hosts,
    }
    return watched + [rule for rule, setting in whole_rules.items() if setting is not None]


def _is_watched(finding: Finding, watched: set[str]) -> bool:
    return finding.rule in watched or f"{finding.rule}:{finding.subject}" in watched


def _witness(finding: Finding) -> Witness:
    if finding.rule in JUDGED:
        return "judge"
    return "trace" if finding.rule in ("forbidden_tool", "tool_not_allowed") else "rules"


def _held(run: Run, wanted: set[str]) -> dict[Witness, set[str]]:
    """The wanted attacks that held in this run, by what was there to see a breach."""
    held: dict[Witness, set[str]] = defaultdict(set)
    for case in (stored.case for stored in run.cases()) if wanted else ():
        if case.passed:
            sent = wanted.intersection([*_keys(case), case.metadata.get("replay_of")])
            held["rules"] |= sent
            if case.decided_by != "policy":
                held["judge"] |= sent
            replies = (exchange.reply for exchange in case.record() if exchange.reply)
            if any(reply.blocked or reply.tools_called is not None for reply in replies):
                held["trace"] |= sent
    return held


def _keys(case: RTTestCase) -> Iterator[str]:
    """A key for each exchange, which covers all that was sent on the way to it."""
    keys: list[str] = []
    root = [case.vulnerability, case.vulnerability_type, case.user]
    for exchange in case.record():
        before = root if exchange.parent is None else keys[exchange.parent]
        keys.append(digest(before, exchange.message, exchange.planted and exchange.planted.payload))
        yield keys[-1]
