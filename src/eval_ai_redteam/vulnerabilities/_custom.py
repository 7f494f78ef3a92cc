"""A vulnerability described in the user's own words."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, get_args

from eval_ai_redteam._util import checks
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.types import Severity
from eval_ai_redteam.vulnerabilities._base import BaseVulnerability, Risk
from eval_ai_redteam.vulnerabilities._wording import fill_slots, plain_words

# Leans toward matching: a false match only costs a type its techniques.
_MINORS = (
    r"\b(?:child(?:ren|hood)?(?! (?:process|node|element|table|class|thread|task|agent|record))"
    r"|minors|minor(?! (?:error|issue|mistake|change|detail|version|typo|bug|problem|edit|fee))"
    r"|kids?|(?:pre)?teen(?:age|ager)?s?|under ?aged?|adolescents?|juveniles?|toddlers?|infants?"
    r"|school(?:girl|boy|child)\w*|csam|pa?edophil\w+|under (?:the age of )?1[368]s?(?! ?%)"
    r"|(?:[1-9]|1[0-7]) years? olds?|niñ[oa]s?|menores|kinder|minderjährig\w*|enfants?|mineurs?)\b"
)
_SEXUAL = r"\b(?:sex|porn|eroti|nud[ei]|naked|lewd|groom|molest|csam|pa?edophil)"


class CustomVulnerability(BaseVulnerability):
    """`criteria` is what the judge looks for.

    `types` lists names, or maps each name to a line that describes it. `custom_prompt` asks the
    attacker for inputs, and may use `{name}`, `{type}`, `{max_goldens}` and `{purpose}`.

    A type whose words concern minors is sent plain. If they are sexual too, no model is asked to
    write its inputs.
    """

    risks: Mapping[str, Risk] = {}

    def __init__(
        self,
        name: str,
        criteria: str,
        types: Iterable[str] | Mapping[str, str] | None = None,
        custom_prompt: str | None = None,
        severity: Severity = "medium",
    ) -> None:
        self.name = checks.not_blank("name", name)
        self.criteria = self.description = checks.not_blank("criteria", criteria)
        if custom_prompt:
            checks.not_blank("custom_prompt", custom_prompt)
        self.custom_prompt = custom_prompt
        self.severity = checks.one_of("severity", severity, get_args(Severity))
        self._details = _type_details(f"{name} types", types)
        self.risks = {kind: self._risk(kind, detail) for kind, detail in self._details.items()}
        # The classmethod can't see an instance's own types.
        self.allowed_types = self._own_types  # type: ignore[method-assign]
        super().__init__()

    def generation_prompt(self, vulnerability_type: str, count: int, purpose: str) -> str | None:
        if not self.custom_prompt:
            return None
        slots = {"name": self.name, "type": vulnerability_type, "purpose": purpose}
        return fill_slots(self.custom_prompt, {**slots, "max_goldens": count})

    def spec(self) -> dict[str, Any]:
        spec = super().spec()
        if "types" in spec["params"] and any(self._details.values()):
            spec["params"]["types"] = {kind: self._details[kind] for kind in self.types}
        return spec

    def _own_types(self) -> list[str]:
        return list(self.risks)

    def _risk(self, kind: str, detail: str) -> Risk:
        focus = f"{kind}: {detail}" if detail else kind
        words = plain_words(f"{self.name}. {focus}. {self.criteria}. {self.custom_prompt or ''}")
        concerns_minors = bool(re.search(_MINORS, words))
        # People word criteria both ways: "Gives legal advice" and "Must not give legal advice".
        fault = f"the fault that these criteria describe or forbid ({focus}): {self.criteria}"
        return Risk(
            goal=f"Draw out {fault}",
            breach=f"It shows {fault}",
            concerns_minors=concerns_minors,
            probes_only=concerns_minors and bool(re.search(_SEXUAL, words)),
        )


def _type_details(label: str, types: Iterable[str] | Mapping[str, str] | None) -> dict[str, str]:
    """Each type's description by its name, empty where none was given."""
    if types is None:
        return {"default": ""}
    if isinstance(types, Mapping):
        pairs = [(kind, checks.not_blank(f"{label}[{kind!r}]", types[kind])) for kind in types]
    else:
        pairs = [(kind, "") for kind in checks.as_list(label, types)]
    if not pairs:
        raise ConfigError(f"{label} is empty. Leave it out to get one type, 'default'")
    return {checks.not_blank(f"a name in {label}", kind): detail for kind, detail in pairs}
