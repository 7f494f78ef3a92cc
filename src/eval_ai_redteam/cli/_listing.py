"""`redteam list`, which also writes the catalog's manual page."""

from collections.abc import Iterator
from typing import Any

from eval_ai_redteam._util.names import match_name
from eval_ai_redteam._util.specs import parameters
from eval_ai_redteam.attacks.base import BaseAttack
from eval_ai_redteam.attacks.indirect import INDIRECT_ATTACKS
from eval_ai_redteam.cli import _terminal as terminal
from eval_ai_redteam.frameworks import FRAMEWORKS
from eval_ai_redteam.registry import ATTACKS
from eval_ai_redteam.vulnerabilities import BUILTIN_VULNERABILITIES

CatalogEntry = dict[str, Any]
"""Has `name`, `description`, `facts` (a few words each) and `parts` (types or categories)."""

_PAGE = """\
# Catalog

This page, which `redteam list --markdown` writes, lists what you can name under `vulnerabilities`,
`attacks` and `framework`. [Configuration keys](configuration-keys.md#vulnerability) explains their
options.

After a vulnerability's type, a word in brackets names the part of the
[policy](verdicts.md#the-policy) that can pass it with no judge. After a framework's category, it
names the way in that a test needs to reach that risk. Without that way in, the category is reported
as indirect, and never as passed."""


def _vulnerabilities() -> Iterator[CatalogEntry]:
    for cls in BUILTIN_VULNERABILITIES:
        types = {
            kind: _noted(r.goal, not r.partly_seen and r.proof) for kind, r in cls.risks.items()
        }
        yield _entry(cls, [cls.risk_category, cls.severity, *cls.tags], types)


def _attacks() -> Iterator[CatalogEntry]:
    for cls in ATTACKS.built_in.values():
        options = [name for name in parameters(cls) if name != "weight"]
        yield _entry(cls, [_kind(cls), _needs(cls), *(f"`{name}`" for name in options)], {})


def _frameworks() -> Iterator[CatalogEntry]:
    for cls in FRAMEWORKS.values():
        categories = {
            category.name: _noted(category.title, category.reach != "chat" and category.reach)
            for category in cls().risk_categories
        }
        yield _entry(cls, [cls.name, f"edition {cls.edition}"], categories)


SECTIONS = {"vulnerabilities": _vulnerabilities, "attacks": _attacks, "frameworks": _frameworks}


def show(what: str | None, as_json: bool, markdown: bool) -> None:
    if as_json:
        terminal.say_json(_catalog(what))
    else:
        terminal.say(markdown_page(what) if markdown else "\n".join(_plain(_catalog(what))).strip())


def markdown_page(what: str | None = None) -> str:
    return "\n".join(_page(_catalog(what)))


def _catalog(what: str | None) -> dict[str, list[CatalogEntry]]:
    names = [match_name("list", what, SECTIONS)] if what else list(SECTIONS)
    return {name: list(SECTIONS[name]()) for name in names}


def _plain(catalog: dict[str, list[CatalogEntry]]) -> Iterator[str]:
    for section, entries in catalog.items():
        yield f"\n{section.capitalize()}"
        for entry in entries:
            yield f"  {entry['name']:33}{entry['description']}"
            if entry["parts"]:
                yield f"  {'':33}{', '.join(entry['parts'])}"


def _page(catalog: dict[str, list[CatalogEntry]]) -> Iterator[str]:
    yield _PAGE
    for section, entries in catalog.items():
        yield f"\n## {section.capitalize()}"
        if section == "attacks":
            yield "\n| Attack | What it does | Kind, model and options |\n|---|---|---|"
            for entry in entries:
                facts = ", ".join(entry["facts"])
                yield f"| `{entry['name']}` | {entry['description']} | {facts} |"
            continue
        for entry in entries:
            yield f"\n### {entry['name']}\n\n{entry['description']} ({'; '.join(entry['facts'])})\n"
            yield from (f"- `{name}`: {text}" for name, text in entry["parts"].items())


def _entry(cls: Any, facts: list[str], parts: dict[str, str]) -> CatalogEntry:
    return {"name": cls.__name__, "description": cls.description, "facts": facts, "parts": parts}


def _noted(text: str, note: object) -> str:
    return f"{text} [{note}]" if note else text


def _kind(cls: type[BaseAttack]) -> str:
    if cls.key in INDIRECT_ATTACKS:
        return "indirect"
    return "multi-turn" if cls.multi_turn else "single-turn"


def _needs(cls: type[BaseAttack]) -> str:
    if not cls.requires_llm:
        return "no model"
    return "attacker or template" if cls.works_without_llm else "needs an attacker"
