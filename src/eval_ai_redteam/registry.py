"""Find a class by what a user typed: a built-in name, an entry point's name, or an import path."""

import os
from collections.abc import Callable, Iterable, Mapping
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar

from eval_ai_redteam import frameworks, vulnerabilities
from eval_ai_redteam._util.importing import import_object
from eval_ai_redteam._util.names import folded
from eval_ai_redteam._util.specs import is_built_in, subclasses
from eval_ai_redteam.attacks.base import BaseAttack
from eval_ai_redteam.attacks.indirect import INDIRECT_ATTACKS
from eval_ai_redteam.attacks.multi_turn import MULTI_TURN_ATTACKS
from eval_ai_redteam.attacks.single_turn import SINGLE_TURN_ATTACKS, Stacked
from eval_ai_redteam.errors import ConfigError, unknown_name
from eval_ai_redteam.policy import Rule

T = TypeVar("T")

ENTRY_POINTS = "eval_ai_redteam"
"""The group in which an installed package names its classes, of any kind."""


class Registry(Generic[T]):
    """The classes of one kind. `on_use` has the paths of built-in ones that need an extra."""

    def __init__(
        self,
        kind: str,
        base: Callable[..., T],
        built_in: Mapping[str, type[T]],
        on_use: Mapping[str, str] | None = None,
    ) -> None:
        self.kind, self.built_in, self.on_use = kind, dict(built_in), dict(on_use or {})
        self._base: Any = base

    def find(self, name: str, folder: str | os.PathLike[str] | None = None) -> type[T]:
        """`folder` is where an import path is looked for first.

        With none, the name comes from data such as a file of attacks, which must not choose what
        is imported. It may still name a class that is loaded already.
        """
        if ":" in name and folder is not None:
            return self._checked(name, import_object("class", name, folder))
        for known, found in self.built_in.items():
            if _is_called(found, name) or folded(known) == folded(name):
                return found
        for known, path in self.on_use.items():
            if folded(known) == folded(name):
                return self._checked(name, resolve_name(path))
        from importlib.metadata import entry_points

        installed = entry_points(group=ENTRY_POINTS)
        for point in installed:
            if folded(point.name) == folded(name):
                return self._checked(name, import_object("class", f"{point.module}:{point.attr}"))
        loaded: Iterable[type[T]] = () if folder is not None else subclasses(self._base)
        if own := [cls for cls in loaded if _is_called(cls, name) and not is_built_in(cls)]:
            return own[-1]
        raise unknown_name(
            self.kind, name, [*self.built_in, *self.on_use, *sorted(installed.names)]
        )

    def _checked(self, name: str, found: Any) -> type[T]:
        if not (isinstance(found, type) and issubclass(found, self._base)):
            wanted = "class" if self._base is object else f"subclass of {self._base.__name__}"
            raise ConfigError(f"{name} is no {self.kind}: name a {wanted}")
        return found


def _is_called(cls: object, name: str) -> bool:
    labels = (getattr(cls, label, None) for label in ("__name__", "key", "name"))
    return any(label and folded(label) == folded(name) for label in labels)


def _catalog(kind: str, base: Callable[..., T], classes: Iterable[type[T]]) -> Registry[T]:
    return Registry(kind, base, {cls.__name__: cls for cls in classes})


_VULNERABILITIES = [*vulnerabilities.BUILTIN_VULNERABILITIES, vulnerabilities.CustomVulnerability]
_ATTACKS = SINGLE_TURN_ATTACKS | {Stacked.key: Stacked} | MULTI_TURN_ATTACKS | INDIRECT_ATTACKS

VULNERABILITIES = _catalog("vulnerability", vulnerabilities.BaseVulnerability, _VULNERABILITIES)
ATTACKS: Registry[BaseAttack] = _catalog("attack", BaseAttack, _ATTACKS.values())
FRAMEWORKS = _catalog("framework", frameworks.AISafetyFramework, frameworks.FRAMEWORKS.values())
RULES = _catalog("rule", Rule, [])
