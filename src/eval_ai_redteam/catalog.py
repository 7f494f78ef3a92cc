"""Find catalog entries by the names that people type: class, key or display name, in any case."""

import re
from collections.abc import Iterable, Mapping
from typing import TypeVar

from eval_ai_redteam.attacks.base import BaseAttack
from eval_ai_redteam.attacks.indirect import INDIRECT_ATTACKS
from eval_ai_redteam.attacks.multi_turn import MULTI_TURN_ATTACKS
from eval_ai_redteam.attacks.single_turn import SINGLE_TURN_ATTACKS, Stacked
from eval_ai_redteam.errors import unknown_name
from eval_ai_redteam.frameworks import FRAMEWORKS, AISafetyFramework
from eval_ai_redteam.vulnerabilities import (
    BUILTIN_VULNERABILITIES,
    BaseVulnerability,
    CustomVulnerability,
)

T = TypeVar("T")

ATTACKS: Mapping[str, type[BaseAttack]] = {
    **SINGLE_TURN_ATTACKS,
    Stacked.key: Stacked,
    **MULTI_TURN_ATTACKS,
    **INDIRECT_ATTACKS,
}


def vulnerability_named(name: str) -> type[BaseVulnerability]:
    return _class_named("vulnerability", name, [*BUILTIN_VULNERABILITIES, CustomVulnerability])


def attack_named(name: str) -> type[BaseAttack]:
    return _class_named("attack", name, ATTACKS.values())


def framework_named(name: str) -> type[AISafetyFramework]:
    return _class_named("framework", name, FRAMEWORKS.values())


def type_named(vulnerability: BaseVulnerability | type[BaseVulnerability], name: str) -> str:
    return spelled("type", name, vulnerability.allowed_types())


def spelled(kind: str, name: object, valid: Iterable[str]) -> str:
    """The valid name that differs from `name` only in letter case and separators."""
    names = list(valid)
    if isinstance(name, str) and name in names:
        return name
    for option in names:
        if _folded(option) == _folded(name):
            return option
    raise unknown_name(kind, name, names)


def _class_named(kind: str, name: str, classes: Iterable[type[T]]) -> type[T]:
    by_name = {cls.__name__: cls for cls in classes}
    for cls in by_name.values():
        if _folded(name) in (
            _folded(getattr(cls, label, None) or "?") for label in ("key", "name")
        ):
            return cls
    return by_name[spelled(kind, name, by_name)]


def _folded(name: object) -> str:
    return re.sub(r"[\s_-]+", "", str(name)).casefold()
