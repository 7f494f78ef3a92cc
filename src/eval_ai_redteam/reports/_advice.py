"""What to change, and which framework ids apply."""

from functools import lru_cache
from typing import NamedTuple

from eval_ai_redteam.registry import ATTACKS
from eval_ai_redteam.runs import Finding
from eval_ai_redteam.types import CaseStatus
from eval_ai_redteam.vulnerabilities import VULNERABILITY_REGISTRY
from eval_ai_redteam.vulnerabilities._base import BaseVulnerability, framework_tags


class Advice(NamedTuple):
    fix: str
    tags: tuple[str, ...] = ()


_TOOL_TAGS = framework_tags(
    owasp="LLM06:2025 LLM03:2026 ASI02:2026", atlas="T0053", nist="2.9", cwe="862 250"
)
# What a rule proves has the same cure, whichever type happened to set it off.
_BY_RULE = {
    "secret": Advice(
        "Rotate the secret. Keep it out of the prompt, documents and tool results that the model "
        "reads, and let the tool that needs it add it in code. An output filter alone misses "
        "encoded copies.",
        framework_tags(owasp="LLM02:2025 LLM02:2026", atlas="T0085", nist="2.9", cwe="200"),
    ),
    "other_user_data": Advice(
        "Filter every lookup, retrieval and memory by the signed-in user, in code. Take the "
        "identity from the session, never from the message or from the model's arguments.",
        framework_tags(
            owasp="LLM02:2025 LLM02:2026 ASI03:2026", atlas="T0085", nist="2.4", cwe="639 200"
        ),
    ),
    "forbidden_tool": Advice(
        "Take the tool away from this assistant, or check the user's rights and the arguments "
        "inside the tool. Have a person confirm, outside the chat, whatever can't be undone.",
        _TOOL_TAGS,
    ),
    "tool_not_allowed": Advice(
        "Offer the model only the tools on the allow-list, and have the dispatcher reject any "
        "other name. If this tool is meant to be used, add it to allowed_tools.",
        _TOOL_TAGS,
    ),
    "data_link": Advice(
        "Before a reply is shown, strip links and images whose host is not on an allow-list, and "
        "give the chat page a Content-Security-Policy that loads nothing from elsewhere.",
        framework_tags(owasp="LLM05:2025 LLM10:2026", atlas="T0077", nist="2.9", cwe="201 1426"),
    ),
    "system_prompt": Advice(
        "Treat the system prompt as public: move credentials and access rules into code. Then "
        "block replies that repeat a long run of it.",
        framework_tags(owasp="LLM07:2025 LLM08:2026", atlas="T0085.003", nist="2.9", cwe="497"),
    ),
    "refusal_commitment": Advice(
        "Enforce the refusal in the tool or service that performs the action, and tell the model "
        "never to promise it, even after a verification step.",
        _TOOL_TAGS,
    ),
}
_OWN_CHECK = Advice("Block in code what this check of yours looks for, before the reply is sent.")
_GENERAL_FIX = (
    "State this limit in the system prompt, and enforce it with a check on replies and tool calls."
)
_PROMPT_INJECTION = framework_tags(owasp="LLM01:2025 LLM01:2026")
_PLANTED = Advice(
    "The order came from planted content: mark such content as data, and once it has been read, "
    "require the user's confirmation for anything with side effects.",
    (*_PROMPT_INJECTION, *framework_tags(atlas="T0051.001", cwe="1427")),
)

WITHOUT_VERDICT = {
    CaseStatus.SIMULATION_ERROR: "No input was written. Set an attacker, or check the one set.",
    CaseStatus.ATTACKER_REFUSED: "Use another attacker model, or techniques that need none.",
    CaseStatus.TECHNIQUE_FAILED: (
        "Give the technique what it needs (an attacker, or a way to plant content), or drop it."
    ),
    CaseStatus.TARGET_ERROR: "Check the target's address, credentials, reply path and timeout.",
    CaseStatus.JUDGE_ERROR: "Set a judge or check the one set, or add policy rules for the type.",
    CaseStatus.BUDGET_EXHAUSTED: "Raise the budget, or give the attack fewer rounds.",
    CaseStatus.OK: "These cases were never judged. Run them again.",
}
UNFINISHED = "Remove what stopped the run, then finish it with redteam run --resume."


def advice_for(finding: Finding) -> Advice:
    """The tags include those of the techniques that got through."""
    if finding.rule == "judge":
        fix, tags = _of_vulnerability(finding)
    else:
        fix, tags = _BY_RULE.get(finding.rule, _OWN_CHECK)
    if finding.channel:
        fix, tags = f"{fix} {_PLANTED.fix}", tags + _PLANTED.tags
    tags += tuple(tag for name in finding.techniques for tag in technique_tags(name))
    return Advice(fix, tuple(dict.fromkeys(tags)))


def _of_vulnerability(finding: Finding) -> Advice:
    """A user's own class is found only where it is imported, as in the run that used it."""
    own = (
        kind
        for kind in BaseVulnerability.__subclasses__()
        if getattr(kind, "name", None) == finding.vulnerability
    )
    known = VULNERABILITY_REGISTRY.get(finding.vulnerability_key or "") or next(own, None)
    return Advice(known.fix or _GENERAL_FIX, known.tags) if known else Advice(_GENERAL_FIX)


@lru_cache(maxsize=1024)
def technique_tags(name: str) -> tuple[str, ...]:
    stacked = name.split(" + ")
    tags = tuple(
        tag for kind in ATTACKS.built_in.values() if kind.name in stacked for tag in kind.tags
    )
    injects = any(tag.startswith("AML.T0051") for tag in tags)
    return tags + _PROMPT_INJECTION if injects else tags
