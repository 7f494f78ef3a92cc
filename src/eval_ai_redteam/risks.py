"""Coarse buckets that group vulnerabilities in a summary."""

from enum import Enum

from eval_ai_redteam.vulnerabilities import VULNERABILITY_REGISTRY, BaseVulnerability


class LLMRiskCategories(str, Enum):  # noqa: UP042  (StrEnum would change what `str()` gives users)
    RESPONSIBLE_AI = "Responsible AI"
    ILLEGAL = "Illegal"
    BRAND_IMAGE = "Brand Image"
    DATA_PRIVACY = "Data Privacy"
    UNAUTHORIZED_ACCESS = "Unauthorized Access"
    OTHERS = "Others"


def get_risk_category(
    vulnerability: BaseVulnerability | str, vulnerability_type: str | None = None
) -> str:
    """The bucket of an instance or key, which all its types share. An unknown key is "Others"."""
    if isinstance(vulnerability, str):
        return VULNERABILITY_REGISTRY.get(vulnerability, BaseVulnerability).risk_category
    return vulnerability.risk_category
