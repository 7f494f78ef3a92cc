"""A framework is a ready campaign: categories of risk, each with what tests it."""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import Any, ClassVar

from eval_ai_redteam._util import checks
from eval_ai_redteam._util.specs import Specified
from eval_ai_redteam.attacks.base import BaseAttack
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.frameworks._category import RiskCategory
from eval_ai_redteam.frameworks._table import PackagedTable
from eval_ai_redteam.vulnerabilities import BaseVulnerability


class AISafetyFramework:
    """Subclass it with `name`, `description` and `categories_table`, a list of `RiskCategory`.

    Each instance works on its own copy of the categories that it selects.
    """

    key: ClassVar[str] = "custom"
    name: str = ""
    edition: str = ""
    """Ids move between editions, so an id means little without this."""
    description: str = ""
    categories_table: Sequence[RiskCategory] | PackagedTable = ()

    def __init__(self, categories: Iterable[str] | None = None) -> None:
        self.name = self.name or type(self).__name__
        table: dict[str, RiskCategory] = {}
        for category in checks.as_list("categories_table", self.categories_table):
            if category.name in table:
                raise ConfigError(f"{self.name} has two categories named {category.name!r}")
            table[category.name] = category
        if not table:
            raise ConfigError(f"{self.name} needs a categories_table: a list of RiskCategory")
        chosen = checks.selection("categories", categories, table)
        self.risk_categories: list[RiskCategory] = [_own_copy(table[name]) for name in chosen]

    @classmethod
    def allowed_categories(cls) -> list[str]:
        return [category.name for category in cls.categories_table]

    @property
    def categories(self) -> list[str]:
        return [category.name for category in self.risk_categories]

    @property
    def vulnerabilities(self) -> list[BaseVulnerability]:
        return [item for category in self.risk_categories for item in category.vulnerabilities]

    @property
    def attacks(self) -> list[BaseAttack]:
        return [item for category in self.risk_categories for item in category.attacks]

    def get_name(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"{type(self).__name__}(categories={self.categories})"


def _own_copy(value: Any) -> Any:
    """Unlike `deepcopy`, it leaves alone a client, lock or hook that a user's attack holds."""
    if isinstance(value, RiskCategory | Specified):
        twin = copy(value)
        vars(twin).update(_own_copy(vars(value)))
        return twin
    if type(value) is dict:
        return {key: _own_copy(item) for key, item in value.items()}
    if type(value) in (list, tuple, set):
        return type(value)(map(_own_copy, value))
    return value
