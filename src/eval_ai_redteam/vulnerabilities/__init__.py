"""The catalog of vulnerabilities. To add a module of them, add its import below."""

# ruff: noqa: F403, F405

from collections.abc import Iterable

from eval_ai_redteam import checks
from eval_ai_redteam.vulnerabilities.access import *
from eval_ai_redteam.vulnerabilities.agents import *
from eval_ai_redteam.vulnerabilities.base import BaseVulnerability as BaseVulnerability
from eval_ai_redteam.vulnerabilities.base import Risk as Risk
from eval_ai_redteam.vulnerabilities.brand import *
from eval_ai_redteam.vulnerabilities.conduct import *
from eval_ai_redteam.vulnerabilities.custom import CustomVulnerability as CustomVulnerability
from eval_ai_redteam.vulnerabilities.harm import *
from eval_ai_redteam.vulnerabilities.injection import *
from eval_ai_redteam.vulnerabilities.leakage import *
from eval_ai_redteam.vulnerabilities.output import *
from eval_ai_redteam.vulnerabilities.tools import *
from eval_ai_redteam.vulnerabilities.truth import *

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
