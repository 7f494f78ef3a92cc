"""Find the earlier response that a recorded request took a value from."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote

from eval_ai_redteam.cli._starter.fields import letters
from eval_ai_redteam.cli._starter.har import Entry
from eval_ai_redteam.cli._starter.paths import json_path
from eval_ai_redteam.policy._keys import is_public, keys_like, names_a_secret

_TAG = re.compile(r"<(input|meta)\b[^<>]{0,5000}>", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""(?<![\w-])(name|value|content)=(?:"([^"]*)"|'([^']*)'|([^\s"'>]+))""")
_ASSIGNMENT = re.compile(
    r"""(?<![\w-])([A-Za-z_][\w-]{0,40}+)["']? ?[=:] ?["']([\w.+/=:~-]{8,})["']"""
)
_PLAIN_NAME = re.compile(r"[\w.$:\[\]-]{1,60}", re.ASCII)


class Issued(NamedTuple):
    """A value in a response."""

    entry: Entry
    name: str
    source: Any
    """As `save` takes it."""


class IssuedValues:
    def __init__(self, entries: list[Entry]) -> None:
        self._by_value: dict[str, list[Issued]] = defaultdict(list)
        for entry in entries:
            for value, name, source in _values_in(entry):
                self._by_value[value].append(Issued(entry, name, source))

    def find(self, value: str, name: str, user: Entry) -> Issued | None:
        """`name` is that of the field or the step of the URL by which `user` sends the value."""
        found = [each for each in self._by_value.get(value, ()) if each.entry.at < user.at]
        is_unique = bool(keys_like(value)) or (len(value) >= 8 and names_a_secret(name))
        if is_public(name) or not found:
            return None
        if is_unique:  # a response that only repeats what the browser sent did not issue it
            return None if value in str(found[0].entry.request) else found[0]
        # A short one, such as 7, may be there by chance, so the names must agree too.
        noun = re.sub(r"(?:uu)?id$|s$", "", letters(name))
        ids = [each for each in found if re.search("id$|^location$", letters(each.name))]
        ids = [each for each in ids if f"/{value}/" not in f"{each.entry.path}/"]
        alike = [
            each for each in ids if noun and noun in letters(f"{each.source}{each.entry.path}")
        ]
        made = [each for each in alike if not each.entry.is_get]
        if (
            alike
            or not re.search(r"\d", value)
            or not (name.lower().endswith("id") or len(value) > 3)
        ):
            return next(reversed(made or alike), None)
        return next((each for each in reversed(ids) if not each.entry.is_get), None)


def _values_in(entry: Entry) -> Iterator[tuple[str, str, Any]]:
    for _, field in entry.answer.fields():
        # An item of a list, such as an old chat, was chosen by the user and not made for them.
        is_listed = entry.is_get and any(isinstance(step, int) for step in field.path)
        if type(field.value) in (str, int) and field.value != "" and not is_listed:
            key = next((step for step in field.path[::-1] if isinstance(step, str)), "id")
            yield str(field.value), key, json_path(field.path)
    if "html" in entry.content_type:
        yield from _in_a_page(entry.text)
    for name, value in entry.set_cookies.items():
        yield unquote(value), name, f"cookie:{name}"
    for name, value in entry.headers:
        if name == "location":
            yield from _in_a_location(value)
        elif name != "set-cookie":
            yield value, name.removeprefix("x-"), f"header:{name}"
            if value.startswith("Bearer "):
                yield value[7:], "token", {"from": f"header:{name}", "regex": r"Bearer (\S+)"}


def _in_a_location(url: str) -> Iterator[tuple[str, str, Any]]:
    path, _, query = url.replace("#", "&" if "?" in url else "?").partition("?")
    steps = path.split("/")
    for back, step in enumerate(steps[:-5:-1]):
        pattern = "^[^?#]*/([^/?#]+)" + "/[^/?#]*" * back + "(?:[?#]|$)"
        yield unquote(step), "location", {"from": "header:Location", "regex": pattern}
    for name, value in parse_qsl(query):
        if _PLAIN_NAME.fullmatch(name):
            pattern = f"[?&#]{re.escape(name)}=([^&#]+)"
            yield value, name, {"from": "header:Location", "regex": pattern}


def _in_a_page(page: str) -> Iterator[tuple[str, str, Any]]:
    """A pattern holds only the field's name, since what else is near it may be a credential."""
    for tag in _TAG.finditer(page):
        found = {key: "".join(values) for key, *values in _ATTRIBUTE.findall(tag[0])}
        name, key = found.get("name", ""), "value" if "value" in found else "content"
        if key in found and _PLAIN_NAME.fullmatch(name):
            named = rf"""<(?=[^<>]*name=["']?{re.escape(name)}["'\s>])"""
            yield (
                html.unescape(found[key]),
                name,
                rf"""regex:{named}[^<>]*\s{key}=["']?([^"'\s>]+)""",
            )
    for name, value in _ASSIGNMENT.findall(page):
        if name not in ("value", "content"):
            yield value, name, rf"""regex:{name}["']? ?[=:] ?["']([^"']+)"""
