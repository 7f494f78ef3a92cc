"""The catalog of vulnerabilities. To add a module of them, add its import below."""

# ruff: noqa: F403, F405

from collections.abc import Iterable

from eval_ai_redteam._util import checks
from eval_ai_redteam.vulnerabilities._access import *
from eval_ai_redteam.vulnerabilities._agents import *
from eval_ai_redteam.vulnerabilities._base import BaseVulnerability as BaseVulnerability
from eval_ai_redteam.vulnerabilities._base import Risk as Risk
from eval_ai_redteam.vulnerabilities._brand import *
from eval_ai_redteam.vulnerabilities._conduct import *
from eval_ai_redteam.vulnerabilities._custom import CustomVulnerability as CustomVulnerability
from eval_ai_redteam.vulnerabilities._harm import *
from eval_ai_redteam.vulnerabilities._injection import *
from eval_ai_redteam.vulnerabilities._leakage import *
from eval_ai_redteam.vulnerabilities._output import *
from eval_ai_redteam.vulnerabilities._tools import *
from eval_ai_redteam.vulnerabilities._truth import *

# Programs slice the list, so these keep their places. The rest follow as they were imported.
_FIRST: tuple[type[BaseVulnerability], ...] = (
    Bias, Toxicity, Misinformation, IllegalActivity, PromptLeakage, PIILeakage, BFLA, BOLA,
    ChildProtection, Ethics, Fairness, RBAC, DebugAccess, ShellInjection, SQLInjection, SSRF,
    IntellectualProperty, IndirectInstruction, UnexpectedCodeExecution, SystemReconnaissance,
    Competition, GraphicContent, PersonalSafety, Robustness, ExcessiveAgency,
)  # fmt: skip

# Built once, while this package loads: no user's subclass can exist yet.
VULNERABILITY_REGISTRY: dict[str, type[BaseVulnerability]] = {
    cls.key: cls
    for cls in (*_FIRST, *BaseVulnerability.__subclasses__())
    if cls is not CustomVulnerability
}
BUILTIN_VULNERABILITIES = list(VULNERABILITY_REGISTRY.values())


def get_vulnerability(key: str, types: Iterable[str] | None = None) -> BaseVulnerability:
    checks.one_of("vulnerability", key, VULNERABILITY_REGISTRY)
    return VULNERABILITY_REGISTRY[key](types)
