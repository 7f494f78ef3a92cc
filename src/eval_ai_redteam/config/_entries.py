"""Catalog entries, written as `Name` or `{Name: {option: value}}`."""

import inspect
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from eval_ai_redteam import registry
from eval_ai_redteam.attacks.multi_turn import SequentialJailbreak
from eval_ai_redteam.config._nodes import Node
from eval_ai_redteam.config._sections import Section, section_of
from eval_ai_redteam.config._shapes import TEXT, Choice, Converted, ListOf, Nullable, Schema, Shape
from eval_ai_redteam.frameworks import FRAMEWORKS, AISafetyFramework
from eval_ai_redteam.vulnerabilities import (
    BUILTIN_VULNERABILITIES,
    BaseVulnerability,
    CustomVulnerability,
)


class Entry(Shape):
    wants = "a name, or {Name: {option: value}}"

    def __init__(self, kind: str, named: Callable[[str], type], classes: Iterable[type]) -> None:
        self.kind, self._named, self._classes = kind, named, list(classes)

    def read(self, node: Node, name: str) -> Any:
        if not isinstance(node.value, dict):
            written, options = self.scalar(node, name), Node(node.source, node.line, {})
        elif len(node.value) == 1:
            [(written, options)] = node.value.items()
        else:
            cause = "Start each with `- `, and indent its options further than its name"
            raise node.error(f"{name} must name one {self.kind}. {cause}")
        with node.located():
            cls = self._named(written)
        return _options(cls).read(options, cls.__name__)

    def schema(self) -> Schema:
        return {"$ref": f"#/$defs/{self.kind}"}

    def definition(self) -> Schema:
        sections = {cls.__name__: _options(cls) for cls in self._classes}
        names = [name for name, section in sections.items() if not section.required]
        return {"anyOf": [{"enum": names}, Section(sections).schema() | {"maxProperties": 1}]}


VULNERABILITY = Entry(
    "vulnerability", registry.VULNERABILITIES.find, [*BUILTIN_VULNERABILITIES, CustomVulnerability]
)
ATTACK = Entry("attack", registry.ATTACKS.find, registry.ATTACKS.built_in.values())
FRAMEWORK = Entry("framework", registry.FRAMEWORKS.find, FRAMEWORKS.values())


@cache
def _options(cls: type) -> Section:
    known: dict[str, Any] = {"turn_level_attacks": ListOf(ATTACK), "techniques": ListOf(ATTACK)}
    if issubclass(cls, AISafetyFramework):
        known["categories"] = Nullable(ListOf(Choice(cls.allowed_categories())))
    elif issubclass(cls, BaseVulnerability) and cls is not CustomVulnerability:
        known["types"] = Nullable(ListOf(Choice(cls.allowed_types())))
    elif cls is SequentialJailbreak:
        known["type"] = known["persona"] = Converted(TEXT, lambda text, _: text.lower())
    parameters = inspect.signature(cls).parameters
    return section_of(cls, builds=True, **{n: s for n, s in known.items() if n in parameters})
