"""Published lists of AI risks, as ready campaigns."""

from ._base import AISafetyFramework as AISafetyFramework
from ._builtin import FRAMEWORKS as FRAMEWORKS
from ._builtin import MITRE as MITRE
from ._builtin import NIST as NIST
from ._builtin import OWASP_ASI_2026 as OWASP_ASI_2026
from ._builtin import EUAIAct as EUAIAct
from ._builtin import NISTGenAI as NISTGenAI
from ._builtin import OWASPTop10 as OWASPTop10
from ._builtin import OWASPTop10_2026 as OWASPTop10_2026
from ._category import RiskCategory as RiskCategory
