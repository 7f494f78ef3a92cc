"""A configuration on its way from a request or a recording to a file."""

import copy
from pathlib import Path
from typing import Any

from eval_ai_redteam.cli._starter import protocols, template
from eval_ai_redteam.cli._starter.check import TargetCheck
from eval_ai_redteam.cli._starter.fields import place_message, place_session, requests_of
from eval_ai_redteam.cli._starter.shell import VARIABLE
from eval_ai_redteam.cli._starter.variables import Variables, for_the_file
from eval_ai_redteam.config._nodes import Source
from eval_ai_redteam.config._parsing import parse
from eval_ai_redteam.errors import CallError
from eval_ai_redteam.targets import HTTPTarget
from eval_ai_redteam.targets._slots import SLOT

_FILES = ("ca", "cert", "key")


class TargetDraft:
    def __init__(
        self,
        http: dict[str, Any] | None,
        reply: str | None = None,
        *,
        is_a_url: bool = False,
        variables: Variables | None = None,
    ) -> None:
        """`http` still has its credentials. Raises `ConfigError` unless the result would load."""
        http = http or copy.deepcopy(template.EXAMPLE)
        self._recorded: dict[str, Any] = http.pop("recorded", {})
        protocol = self._recorded.pop("protocol", None)
        if "reply" in http:  # of a poll, which the check can't make without its paths
            http |= self._recorded
        if protocols.is_of_gradios_page(http) and reply is None:
            protocol = "gradio"
        elif not is_a_url:
            place_message(http)
        fixed_id = place_session(http)
        self.variables = variables or Variables()
        self.variables.take_from(http)
        files = [key for key in _FILES if key in http and not VARIABLE.match(http[key])]
        http |= {key: str(Path(http[key]).absolute()) for key in files}
        if reply is not None:
            http["reply"] = reply
        elif protocol:
            http = protocols.as_protocol(http, protocol)
        self.check = TargetCheck(http, fixed_id, self.variables.filled, self.variables.hide)
        self._target = HTTPTarget(**self.variables.filled(self.settings()))
        parse(Source(Path("The request, as YAML")), self.text())

    async def confirm(self) -> None:
        """A failure is one of the check's doubts. Whatever they say must be `masked`."""
        try:
            if missing := self.variables.missing(self.check.http):
                raise CallError(f"Nothing was sent, since {', '.join(missing)} is not set")
            await self.check.run()
        except CallError as error:
            self.check.doubts.append(f"The check failed: {error}")

    def settings(self) -> dict[str, Any]:
        """With a guess for what the check did not find."""
        http = self.check.http
        if not self.is_a_guess:
            return http | self._recorded_tools()
        was_answered = any(chat.answers for chat in self.check.chats)
        if not was_answered and (names := protocols.fitting(http)):
            return protocols.as_protocol(http, names[0])
        guess = http | {"reply": "$.answer"} | self._recorded
        return {key: value for key, value in guess.items() if value is not None}

    def _recorded_tools(self) -> dict[str, Any]:
        """The recorded message may have made a tool run, which the check's questions seldom do."""
        http, tools = self.check.http, self._recorded.get("tools")
        if not tools or http.keys() & {"tools", "protocol"}:
            return {}
        return {"tools": tools, "tools_optional": True}

    def text(self) -> str:
        return template.render(for_the_file(self.settings()), is_a_guess=self.is_a_guess)

    def session(self) -> str | None:
        """What gives each case a conversation of its own, if anything is known to."""
        http = self.settings()
        saved = {name for step in http.get("start", ()) for name in step.get("save", ())}
        used = set(SLOT.findall(str(requests_of(http)[-1 - ("fetch" in http)])))
        if http.get("shared_history"):
            return "one conversation for all cases (shared_history)"
        if "protocol" in http:
            return "each case has its own conversation, by the protocol"
        if "start" in http and (saved or "session" in used):
            return "`start` opens a conversation for each case"
        if source := http.get("session") or http.get("save", {}).get("session"):
            return f"the application gives each case an id, at {source}"
        if "session" in used:
            return "each case sends a new id as {{session}}"
        if used & {"messages", "history"}:
            return "each request carries the whole chat"
        return "a new conversation forgot the earlier one" if self.check.remembers else None

    def masked(self, text: str) -> str:
        targets = [self._target, *(chat.target for chat in self.check.chats)]
        secrets = [each for target in targets for each in target.credentials()]
        return self.variables.masked(text, secrets)

    @property
    def is_a_guess(self) -> bool:
        return not (self.check.replies or self.check.http.keys() & {"reply", "protocol"})
