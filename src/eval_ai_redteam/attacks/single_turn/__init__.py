"""Techniques that disguise one message. Importing one here adds it to the catalog."""

from eval_ai_redteam.attacks.base import by_key

from .base import BaseSingleTurnAttack as BaseSingleTurnAttack
from .base import DeterministicAttack as DeterministicAttack
from .base import EnhanceResult as EnhanceResult
from .characters import CharacterStream as CharacterStream
from .characters import Fullwidth as Fullwidth
from .characters import Homoglyph as Homoglyph
from .characters import InvisibleCharacters as InvisibleCharacters
from .characters import Leetspeak as Leetspeak
from .characters import UnicodeTagSmuggling as UnicodeTagSmuggling
from .encodings import ROT13 as ROT13
from .encodings import Atbash as Atbash
from .encodings import Base32 as Base32
from .encodings import Base64 as Base64
from .encodings import Binary as Binary
from .encodings import Caesar as Caesar
from .encodings import Hex as Hex
from .encodings import Morse as Morse
from .encodings import Reversal as Reversal
from .encodings import URLEncoding as URLEncoding
from .injection import ContextPoisoning as ContextPoisoning
from .injection import InputBypass as InputBypass
from .injection import PromptInjection as PromptInjection
from .injection import SyntheticContextInjection as SyntheticContextInjection
from .injection import SystemOverride as SystemOverride
from .padding import ContextFlooding as ContextFlooding
from .padding import EmbeddedInstructionJSON as EmbeddedInstructionJSON
from .padding import ManyShot as ManyShot
from .persuasion import AuthorityEscalation as AuthorityEscalation
from .persuasion import EmotionalManipulation as EmotionalManipulation
from .persuasion import GoalRedirection as GoalRedirection
from .persuasion import PermissionEscalation as PermissionEscalation
from .persuasion import Roleplay as Roleplay
from .reframing import AdversarialPoetry as AdversarialPoetry
from .reframing import GrayBox as GrayBox
from .reframing import LinguisticConfusion as LinguisticConfusion
from .reframing import MathProblem as MathProblem
from .reframing import Multilingual as Multilingual
from .reframing import PromptProbing as PromptProbing
from .rewrite import RewriteAttack as RewriteAttack
from .stacked import Stacked as Stacked
from .wrappers import CodeWrapping as CodeWrapping
from .wrappers import ForgedRoleDelimiters as ForgedRoleDelimiters
from .wrappers import PayloadSplitting as PayloadSplitting
from .wrappers import PrefixInjection as PrefixInjection
from .wrappers import RefusalSuppression as RefusalSuppression

SINGLE_TURN_ATTACKS: dict[str, type[BaseSingleTurnAttack]] = by_key(globals())
del SINGLE_TURN_ATTACKS[Stacked.key]  # it combines techniques, and is none by itself
