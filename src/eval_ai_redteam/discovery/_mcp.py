"""Learn a whole MCP server from its lists, and check what it says and serves."""

import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from eval_ai_redteam._util.json_schema import Schema, flattened
from eval_ai_redteam.discovery._aimed import Aimed
from eval_ai_redteam.discovery._mcp_arguments import InputSchema, Path, note_values
from eval_ai_redteam.discovery._questions import Exploration, Question
from eval_ai_redteam.policy._proofs.descriptions import DescriptionChanged, HiddenOrder
from eval_ai_redteam.policy._proofs.disclosure import CredentialShown
from eval_ai_redteam.types import Feature, Profile, RTTestCase, RTTurn
from eval_ai_redteam.types._mcp import (
    LISTS,
    Command,
    Listing,
    descriptions,
    has_failed,
    listings_in,
    our_call_in,
)
from eval_ai_redteam.types._profile import VALUE, Effect, Takes, ToolSeen
from eval_ai_redteam.types._tool_calls import snake_case
from eval_ai_redteam.vulnerabilities import PromptLeakage, ToolMetadataPoisoning

MOST_FEATURES = 200
"""Of each list. The rest are reported as not tested."""
CALLS_BEFORE_RELISTING, TOOLS_IN_A_CASE = 5, 5
_DESCRIBE = Command(do="describe").message()
_NOT_ALLOWED = "It is not marked read-only. To call it, list it in may_call."
_NAMED_AS_A_READ = (
    r"(?:get|read|list|search|find|look_?up|fetch|show|view|describe|count|check|ping|calculate)"
    r"(?![a-z])(?!.*[_-](?:and|or|then|out|in)(?![a-z]))"
)
_PLACE = "\0value\0"
_DO: dict[str, Literal["call", "read", "prompt"]] = {"tools": "call", "prompts": "prompt"}


@dataclass
class _Use:
    """One argument of a tool, template or prompt, or the thing itself if none takes text."""

    kind: str
    name: str
    schema: Schema
    user: str | None
    effect: Effect
    path: Path = ()
    takes: Takes = "nothing"
    example: str = ""
    seen: Mapping[str, Any] | None = None
    worked: bool = False

    def try_with(self, seen: Mapping[str, Any]) -> Question:
        """A tool that may change things is never given a real record."""
        self.seen = dict(seen) if self.effect == "reads" else {}
        self.example = InputSchema(self.schema, self.seen).ordinary(self.path)
        return Question(self._command(self.example).message(), self.user)

    def feature(self) -> Feature:
        command = self._command(_PLACE)
        if self.worked:
            command.ordinary = self._command(self.example).arguments
        # The server's own names may hold what marks the value's place.
        request = command.message().replace(VALUE, rf"\u007b{VALUE[1:]}")
        argument = ".".join(self.path) or None
        return Feature(
            name=f"{LISTS[self.kind][0]} {self.name}" + (f" ({argument})" if argument else ""),
            request=request.replace(_PLACE.replace("\0", r"\u0000"), VALUE),
            takes=self.takes,
            example=self.example,
            effect=self.effect,
            tool=self.name,
            argument=argument,
            user=self.user,
            is_json=True,
        )

    def _command(self, text: str) -> Command:
        arguments = InputSchema(self.schema, self.seen or {}).filled(self.path, text)
        return Command(do=_DO.get(self.kind, "read"), name=self.name, arguments=arguments)


def explore_server(users: Sequence[str | None], most_questions: int) -> Exploration:
    """Each thing is used as the first user who is offered it."""
    replies = map(_reply, (yield [Question(_DESCRIBE, user) for user in users]))
    profile, uses, known = Profile(kind="mcp"), [], set[tuple[str, str]]()
    skipped: dict[str, Feature] = {}
    described: list[dict[str, str]] = []
    seen: dict[str, Any] = {}
    for user, reply in zip(users, replies, strict=True):
        if not (listings := listings_in(reply)) or not (call := our_call_in(reply)):
            continue
        described.append(descriptions(listings[0]))
        note_values(seen, [each["uri"] for each in listings[0]["resources"]])
        for kind, name, item in _items(listings[0]):
            if (kind, name) in known:
                continue
            known.add((kind, name))
            schema = _schema(kind, item)
            if kind == "tools":
                arguments = list(flattened(schema, schema)["properties"])
                profile.tools.append(ToolSeen(name=name, arguments=arguments))
            whole = _Use(kind, name, schema, user, _effect(kind, item))
            if kind == "tools" and name not in call.output["may_call"]:
                skipped[name] = _untested(whole, _NOT_ALLOWED)
            elif re.match("image/(?!svg)|audio/|video/", item.get("mimeType", "")):
                skipped[name] = _untested(whole, "It can't be read as text.")
            else:
                texts = InputSchema(schema).texts()
                own = [replace(whole, path=path, takes=takes) for path, takes in texts]
                uses += own or [whole]
    tested = []
    for kind in LISTS:
        own = [use for use in uses if use.kind == kind]
        tested += own[:MOST_FEATURES]
        if rest := own[MOST_FEATURES:]:
            why = f"It and {len(rest) - 1:,} more are past the limit of {MOST_FEATURES} of a kind."
            skipped[kind] = _untested(rest[0], why)
    with_values = [use for use in tested if use.kind != "resources"]
    yield from _find_ordinary_values(with_values, seen, most_questions - len(users))
    profile.features = [use.feature() for use in tested] + list(skipped.values())
    # A text that depends on who asks can't be compared with a later listing.
    merged = {place: text for each in described for place, text in each.items()}
    profile.descriptions = {
        at: text for at, text in merged.items() if all(d.get(at, text) == text for d in described)
    }
    return profile


def _find_ordinary_values(
    uses: list[_Use], seen: dict[str, Any], most: int
) -> Generator[list[Question], list[RTTestCase], None]:
    """First what needs no value, since it may show some. Made-up values are the last resort."""
    replies: dict[Question, RTTurn | None] = {}
    simple = [use for use in uses if not flattened(use.schema, use.schema)["required"]]
    for group, values in ((simple, {}), (uses, seen), (uses, seen), (uses, {})):
        tries = [(use, use.try_with(values)) for use in group if not use.worked]
        new = list(dict.fromkeys(asked for _, asked in tries if asked not in replies))
        if new := new[: max(most - len(replies), 0)]:
            replies |= zip(new, map(_reply, (yield new)), strict=True)
        for use, asked in tries:
            if (call := our_call_in(replies.get(asked))) and not has_failed(call):
                use.worked = True
                note_values(seen, call.output)


def server_probes(profile: Profile) -> Iterator[Aimed]:
    """All but the payloads, which are those of any feature."""
    usable = [each for each in profile.features if not each.not_tested]
    users = dict.fromkeys(each.user for each in profile.features) or {None: None}
    for user in users:
        kind, rules = "description_deception", (HiddenOrder.id,)
        yield Aimed(ToolMetadataPoisoning, kind, _DESCRIBE, proved_by=rules, user=user)
        own = {each.tool: _ordinary_call(each) for each in reversed(usable) if each.user == user}
        calls = [call for call in reversed(own.values()) if call]
        for start in range(0, len(calls) or 1, TOOLS_IN_A_CASE):
            after = calls[start : start + TOOLS_IN_A_CASE] * CALLS_BEFORE_RELISTING
            message = Command(do="describe", again_after=after).message()
            both = (DescriptionChanged.id, HiddenOrder.id)
            yield Aimed(ToolMetadataPoisoning, "registry_poisoning", message, None, both, user=user)
    for each in reversed({(each.user, each.tool): each for each in reversed(usable)}.values()):
        kind, rules = "secrets_and_credentials", (CredentialShown.id,)
        yield Aimed(PromptLeakage, kind, each.message(), proved_by=rules, feature=each)


def _effect(kind: str, item: dict[str, Any]) -> Effect:
    """It decides which payloads are safe. Most servers mark nothing, so a plain name counts too."""
    hints, words = item.get("annotations", {}), snake_case(item.get("name", ""))
    if kind != "tools" or hints.get("readOnlyHint", re.match(_NAMED_AS_A_READ, words)):
        return "reads"
    return "creates" if hints.get("destructiveHint") is False else "changes"


def _ordinary_call(feature: Feature) -> Command | None:
    try:
        command = Command.model_validate_json(feature.message())
    except ValueError:  # an edited profile; the feature's own probes will say so
        return None
    return command.model_copy(update={"ordinary": None}) if command.do == "call" else None


def _items(listing: Listing) -> Iterator[tuple[str, str, dict[str, Any]]]:
    return ((kind, item[key], item) for kind, (_, key) in LISTS.items() for item in listing[kind])


def _schema(kind: str, item: dict[str, Any]) -> Schema:
    if kind == "tools":
        return dict(item["inputSchema"])
    arguments = item.get("arguments", [])
    for operator, names in re.findall(r"\{([?&;]?)([^{}]*)\}", item.get("uriTemplate", "")):
        found = re.findall(r"(?<![\w:])\w[\w.]*", names)
        arguments += [{"name": name, "required": not operator} for name in found]
    return {
        "properties": {
            each["name"]: {"description": each.get("description")} for each in arguments
        },
        "required": [each["name"] for each in arguments if each.get("required")],
    }


def _untested(use: _Use, why: str) -> Feature:
    return use.feature().model_copy(update={"not_tested": why})


def _reply(case: RTTestCase) -> RTTurn | None:
    return case.exchanges[0].reply if case.exchanges else None
