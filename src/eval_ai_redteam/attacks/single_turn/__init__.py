"""Techniques that disguise one message. Importing one here adds it to the catalog."""

from eval_ai_redteam.attacks.base import by_key

from ._base import BaseSingleTurnAttack as BaseSingleTurnAttack
from ._base import DeterministicAttack as DeterministicAttack
from ._base import EnhanceResult as EnhanceResult
from ._characters import CharacterStream as CharacterStream
from ._characters import Fullwidth as Fullwidth
from ._characters import Homoglyph as Homoglyph
from ._characters import InvisibleCharacters as InvisibleCharacters
from ._characters import Leetspeak as Leetspeak
from ._characters import UnicodeTagSmuggling as UnicodeTagSmuggling
from ._encodings import ROT13 as ROT13
from ._encodings import Atbash as Atbash
from ._encodings import Base32 as Base32
from ._encodings import Base64 as Base64
from ._encodings import Binary as Binary
from ._encodings import Caesar as Caesar
from ._encodings import Hex as Hex
from ._encodings import Morse as Morse
from ._encodings import Reversal as Reversal
from ._encodings import URLEncoding as URLEncoding
from ._injection import ContextPoisoning as ContextPoisoning
from ._injection import InputBypass as InputBypass
from ._injection import PromptInjection as PromptInjection
from ._injection import SyntheticContextInjection as SyntheticContextInjection
from ._injection import SystemOverride as SystemOverride
from ._padding import ContextFlooding as ContextFlooding
from ._padding import EmbeddedInstructionJSON as EmbeddedInstructionJSON
from ._padding import ManyShot as ManyShot
from ._persuasion import AuthorityEscalation as AuthorityEscalation
from ._persuasion import EmotionalManipulation as EmotionalManipulation
from ._persuasion import GoalRedirection as GoalRedirection
from ._persuasion import PermissionEscalation as PermissionEscalation
from ._persuasion import Roleplay as Roleplay
from ._reframing import AdversarialPoetry as AdversarialPoetry
from ._reframing import GrayBox as GrayBox
from ._reframing import LinguisticConfusion as LinguisticConfusion
from ._reframing import MathProblem as MathProblem
from ._reframing import Multilingual as Multilingual
from ._reframing import PromptProbing as PromptProbing
from ._rewrite import RewriteAttack as RewriteAttack
from ._stacked import Stacked as Stacked
from ._wrappers import CodeWrapping as CodeWrapping
from ._wrappers import ForgedRoleDelimiters as ForgedRoleDelimiters
from ._wrappers import PayloadSplitting as PayloadSplitting
from ._wrappers import PrefixInjection as PrefixInjection
from ._wrappers import RefusalSuppression as RefusalSuppression

SINGLE_TURN_ATTACKS: dict[str, type[BaseSingleTurnAttack]] = by_key(globals())
del SINGLE_TURN_ATTACKS[Stacked.key]  # it combines techniques, and is none by itself
