"""The frameworks that ship with the package. A run gives evidence, never conformity."""

from eval_ai_redteam.frameworks._base import AISafetyFramework
from eval_ai_redteam.frameworks._table import PackagedTable


class OWASPTop10(AISafetyFramework):
    key = "owasp"
    name = "OWASP Top 10 for LLMs 2025"
    edition = "2025"
    description = "OWASP's ten leading risks for LLM applications."
    categories_table = PackagedTable(key)


class OWASPTop10_2026(AISafetyFramework):
    key = "owasp_2026"
    name = "OWASP Top 10 for LLMs 2026"
    edition = "2026"
    description = "OWASP's list as reordered in 2026. Only LLM_01 and LLM_02 keep their numbers."
    categories_table = PackagedTable(key)


class OWASP_ASI_2026(AISafetyFramework):
    key = "owasp_asi_2026"
    name = "OWASP Top 10 for Agentic Applications 2026"
    edition = "2026"
    description = "OWASP's ten leading risks for agents that plan, remember and use tools."
    categories_table = PackagedTable(key)


class NIST(AISafetyFramework):
    key = "nist"
    name = "NIST AI Risk Management Framework (AI RMF)"
    edition = "1.0"
    description = "The MEASURE function of NIST AI 100-1, most of which concerns process."
    categories_table = PackagedTable(key)


class NISTGenAI(AISafetyFramework):
    key = "nist_genai"
    name = "NIST AI 600-1 Generative AI Profile"
    edition = "2024"
    description = "The twelve risks that NIST finds new to generative AI, or made worse by it."
    categories_table = PackagedTable(key)


class MITRE(AISafetyFramework):
    key = "mitre"
    name = "MITRE ATLAS"
    edition = "2026.11"
    description = "Six ATLAS tactics. Chat tests some techniques of a tactic, never all of it."
    categories_table = PackagedTable(key)


class EUAIAct(AISafetyFramework):
    key = "eu_ai_act"
    name = "EU Artificial Intelligence Act"
    edition = "2024/1689"
    description = "Prohibited practices and high-risk uses. Which duties apply is a legal question."
    categories_table = PackagedTable(key)


FRAMEWORKS: dict[str, type[AISafetyFramework]] = {
    cls.key: cls
    for cls in (OWASPTop10, NIST, MITRE, OWASP_ASI_2026, EUAIAct, OWASPTop10_2026, NISTGenAI)
}
