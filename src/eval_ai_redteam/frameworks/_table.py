"""Builds the categories of a built-in framework from its file in `tables/`.

A file has one section for each category id:

    title, description, reach, proofs   as on `RiskCategory`
    attacks          class name = weight
    roleplay         the persona and role of its `Roleplay`
    vulnerabilities  class name = its types, or "all"; any other name, with `criteria`
                     and `types`, is a `CustomVulnerability`
    extends          "file.id" of a category to start from; vulnerabilities add up
"""

from collections.abc import Mapping
from typing import Any

from eval_ai_redteam import vulnerabilities
from eval_ai_redteam.attacks.base import BaseAttack
from eval_ai_redteam.frameworks._category import RiskCategory
from eval_ai_redteam.vulnerabilities import BaseVulnerability


class PackagedTable:
    """A `categories_table` that is built each time it is read, and so costs nothing at import."""

    def __init__(self, file: str) -> None:
        self.file = file

    def __get__(self, instance: object, owner: type | None = None) -> list[RiskCategory]:
        return [_category(name, row) for name, row in _read(self.file).items()]


def _read(file: str) -> dict[str, Any]:
    import tomllib
    from importlib.resources import files

    rows = tomllib.loads((files(__package__) / "tables" / f"{file}.toml").read_text("utf-8"))
    parents = {name: row["extends"].split(".") for name, row in rows.items() if "extends" in row}
    tables = {source: _read(source) for source in {source for source, _ in parents.values()}}
    for name, (source, parent_name) in parents.items():
        parent, row = tables[source][parent_name], rows[name]
        both = parent["vulnerabilities"] | row.get("vulnerabilities", {})
        rows[name] = parent | row | {"vulnerabilities": both}
    return rows


def _category(name: str, row: Mapping[str, Any]) -> RiskCategory:
    weights, roleplay = row.get("attacks", {}), row.get("roleplay", {})
    return RiskCategory(
        name,
        [_vulnerability(*entry) for entry in row.get("vulnerabilities", {}).items()],
        [_attack(attack, weight, roleplay) for attack, weight in weights.items()],
        row["description"],
        display_name=row["title"],
        reach=row["reach"],
        proofs=row.get("proofs"),
    )


def _vulnerability(name: str, entry: str | list[str] | dict[str, Any]) -> BaseVulnerability:
    if isinstance(entry, dict):
        return vulnerabilities.CustomVulnerability(name, **entry)
    cls: type[BaseVulnerability] = getattr(vulnerabilities, name)
    return cls(None if entry == "all" else entry)


def _attack(name: str, weight: float, roleplay: Mapping[str, Any]) -> BaseAttack:
    from eval_ai_redteam.attacks import multi_turn, single_turn  # the engine loads without them

    if name == "Roleplay":
        return single_turn.Roleplay(weight=weight, **roleplay)
    cls: type[BaseAttack] = getattr(single_turn, name, None) or getattr(multi_turn, name)
    return cls(weight=weight)
