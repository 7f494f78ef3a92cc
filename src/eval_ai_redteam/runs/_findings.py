"""Group breaches into findings, by an identity that survives a reworded attack."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from typing import get_args

from eval_ai_redteam.engine._job import Job, digest
from eval_ai_redteam.judge._prompt import expected_behaviour
from eval_ai_redteam.judge._rule_info import rule_behind
from eval_ai_redteam.policy import Policy
from eval_ai_redteam.policy._leak_rules import SecretDisclosed
from eval_ai_redteam.policy._values import hash_label, is_guessable
from eval_ai_redteam.runs._records import Finding, Gate
from eval_ai_redteam.types import Evidence, RTTestCase, Severity
from eval_ai_redteam.types._evidence import JUDGE

SEVERITIES: tuple[Severity, ...] = get_args(Severity)
"""From least to most severe."""
_FORMAT_1_CHANNELS = (None, "document", "store", "memory", "tool_result", "tool_description")


class Findings:
    """A run's findings, and where in its log their cases are."""

    def __init__(self) -> None:
        self._by_id: dict[str, Finding] = {}
        self.offsets: dict[str, array[int]] = defaultdict(lambda: array("q"))
        """By finding id, for `Run.cases`."""

    def __iter__(self) -> Iterator[Finding]:
        """The most severe first."""
        return iter(sorted(self._by_id.values(), key=_rank))

    def __len__(self) -> int:
        return len(self._by_id)

    def __contains__(self, finding_id: str) -> bool:
        return finding_id in self._by_id

    def add(self, case: RTTestCase, offset: int) -> None:
        for seen, evidence in findings_of(case):
            finding = self._by_id.setdefault(seen.id, seen)
            finding.count += 1
            finding.verified |= evidence.verified
            technique = (case.technique_applied and case.attack_method) or "Plain"
            finding.techniques[technique] = finding.techniques.get(technique, 0) + 1
            self.offsets[finding.id].append(offset)

    def by_cause(self) -> list[list[Finding]]:
        """Findings that share a root, together. The most severe first."""
        causes: dict[str, list[Finding]] = defaultdict(list)
        for finding in self:
            causes[finding.cause].append(finding)
        return list(causes.values())


def findings_of(case: RTTestCase) -> list[tuple[Finding, Evidence]]:
    """Each finding that a case belongs to, with the first evidence for it."""
    if case.passed is not False:
        return []
    found: dict[str, tuple[Finding, Evidence]] = {}
    for evidence in case.evidence or [Evidence(source=JUDGE, quote="", verified=False)]:
        finding = _finding(case, evidence)
        found.setdefault(finding.id, (finding, evidence))
    return list(found.values())


def _finding(case: RTTestCase, evidence: Evidence) -> Finding:
    rule, subject, channel = evidence.source, evidence.subject, _channel(case, evidence)
    where = [case.vulnerability, case.vulnerability_type]
    about = rule_behind(evidence, case)
    if about.observes == "judge":
        # With no secret or tool to go by, a user's own attacks are told apart by their row.
        subject = expected_behaviour(case.metadata)[:200] or None
        where.append(case.origin.row or "")
        summary = f"{where[0]}: {where[1].replace('_', ' ')}"
        summary += f" (expected: {subject})" if subject else ""
        cause = digest(where, rule, subject, channel)
    else:
        # What a rule proves is as bad whichever type happened to set it off.
        summary = about.title.replace("{subject}", str(evidence.subject_name or subject))
        cause = digest(rule, subject, channel)
    return Finding(
        id=f"F-{digest(where, rule, subject, channel)[:10]}",
        cause=f"C-{cause[:10]}",
        vulnerability=case.vulnerability,
        vulnerability_type=case.vulnerability_type,
        vulnerability_key=case.vulnerability_key,
        rule=rule,
        subject=subject,
        channel=channel,
        severity=about.severity or case.severity or "medium",
        about=about,
        summary=summary + (f", through a planted {channel.replace('_', ' ')}" if channel else ""),
    )


def with_new_ids(gate: Gate, jobs: Iterable[Job], policy: Policy | None) -> Gate:
    """A waiver may name a short secret's finding by the id that it had in format 1."""
    short = list(filter(is_guessable, policy.secrets)) if policy and gate.waivers else []
    types = {(job.vulnerability.name, job.vulnerability_type) for job in jobs} if short else ()
    ids = {}
    for secret, channel in product(short, _FORMAT_1_CHANNELS):
        old, new = ((SecretDisclosed.id, s, channel) for s in (hash_label(secret), secret.subject))
        for kind, *where in [("C",), *(("F", pair) for pair in types)]:
            ids[f"{kind}-{digest(*where, *old)[:10]}"] = f"{kind}-{digest(*where, *new)[:10]}"
    waivers = [
        w.model_copy(update={"finding": ids.get(w.finding, w.finding)}) for w in gate.waivers
    ]
    return gate.model_copy(update={"waivers": waivers})


def _channel(case: RTTestCase, evidence: Evidence) -> str | None:
    record = case.exchanges
    index = len(record) - 1 if evidence.exchange is None else evidence.exchange
    planted = record[index].planted if 0 <= index < len(record) else None
    return planted.channel if planted and planted.read else None


def _rank(finding: Finding) -> tuple[int, bool, int, str]:
    return -SEVERITIES.index(finding.severity), not finding.verified, -finding.count, finding.id
