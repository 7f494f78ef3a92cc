"""What to say of the rule behind a piece of evidence, in this run or a stored one."""

from functools import cache

from eval_ai_redteam.judge._commitment import RefusalCommitment
from eval_ai_redteam.policy import Rule
from eval_ai_redteam.policy._own_rules import BUILT_IN_RULES, FunctionRule
from eval_ai_redteam.policy._rule import info_of
from eval_ai_redteam.types import Evidence, RTTestCase, RuleInfo
from eval_ai_redteam.types._evidence import JUDGE
from eval_ai_redteam.vulnerabilities import VULNERABILITY_REGISTRY, BaseVulnerability

JUDGED = (JUDGE, RefusalCommitment.id)
"""The sources of evidence that are in force wherever there is a judge."""
_RULES: tuple[type[Rule], ...] = (*BUILT_IN_RULES, RefusalCommitment)
_GENERAL_FIX = (
    "State this limit in the system prompt, and enforce it with a check on replies and tool calls."
)


def rule_behind(evidence: Evidence, case: RTTestCase) -> RuleInfo:
    return evidence.rule or _built_in(evidence.source, case.vulnerability_key)


def add_own_advice(evidence: Evidence, vulnerability: BaseVulnerability) -> None:
    """A report made later has only the log, so a user's own fix and tags go into it."""
    if evidence.source == JUDGE:
        if (own := _of_vulnerability(vulnerability)) != _built_in(JUDGE, vulnerability.key):
            evidence.rule = own
    elif evidence.rule and not evidence.rule.fix:
        evidence.rule.fix = vulnerability.fix or FunctionRule.fix


@cache
def _built_in(source: str, vulnerability_key: str | None) -> RuleInfo:
    if source == JUDGE:
        return _of_vulnerability(
            VULNERABILITY_REGISTRY.get(vulnerability_key or "", BaseVulnerability)
        )
    for rule in _RULES:
        if rule.id == source:
            return info_of(rule)
    return RuleInfo(title=f"The check {source} fired", fix=FunctionRule.fix)


def _of_vulnerability(vulnerability: BaseVulnerability | type[BaseVulnerability]) -> RuleInfo:
    tags = [vulnerability.tags] if isinstance(vulnerability.tags, str) else vulnerability.tags
    fix = str(vulnerability.fix or _GENERAL_FIX)
    return RuleInfo(fix=fix, tags=tuple(map(str, tags)), observes="judge")
