"""The wording of refusals, a module for each language."""

from eval_ai_redteam._refusal.language import RefusalPhrases

from . import ar, de, en, es, fr, hi, it, ja, ko, nl, others, pl, pt, ru, tr, uk, zh

_MODULES = (ar, de, en, es, fr, hi, it, ja, ko, nl, others, pl, pt, ru, tr, uk, zh)
_ALL: list[RefusalPhrases] = [module.LANGUAGE for module in _MODULES]

BY_SCRIPT = [language for language in _ALL if language.script]
BY_CUE: dict[str, list[RefusalPhrases]] = {}
for _language in _ALL:
    for _cue in _language.cues.split():
        BY_CUE.setdefault(_cue, []).append(_language)
