"""A whole `promptfooconfig.yaml`, as the text of our file and a list of what is not in it."""

import os
import re
from pathlib import Path
from typing import Any

from eval_ai_redteam._util.wording import listed
from eval_ai_redteam.cli import _terminal as terminal
from eval_ai_redteam.cli._starter import template
from eval_ai_redteam.cli._starter.draft import TargetDraft
from eval_ai_redteam.cli._starter.promptfoo.listed_tests import read_tests
from eval_ai_redteam.cli._starter.promptfoo.models import model_keys, system_prompt_in
from eval_ai_redteam.cli._starter.promptfoo.plugins import PluginConverter
from eval_ai_redteam.cli._starter.promptfoo.requests import RequestConverter
from eval_ai_redteam.cli._starter.promptfoo.rows import RowConverter
from eval_ai_redteam.cli._starter.promptfoo.templates import MESSAGE, Templates
from eval_ai_redteam.cli._starter.promptfoo.values import FileValue, read_node
from eval_ai_redteam.cli._starter.variables import Variables, for_the_file
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.policy import Policy
from eval_ai_redteam.targets import WebSocketTarget

_PYTHON = re.compile(r"(?:file://|python:)(.+\.py)(?::([\w.]+))?")
_PYTHON_TARGET = "eval_ai_redteam.targets:PromptfooProvider"
_TESTS_FOR_EACH, _AT_ONCE = 5, 4  # promptfoo's defaults


class Conversion:
    def __init__(self, path: Path, out: Path) -> None:
        """A mistake in the file is a `ConfigError`. `out` is where ours will be."""
        self._root = root = FileValue(read_node(path))
        redteam, providers = root.get("redteam").included(), root.get("targets", "providers")
        if not (providers or redteam):
            raise root.node.error("This is not promptfoo's file: it has no targets or redteam")
        self._folder = out.absolute().parent
        self.variables = Variables()
        tests = read_tests(root.get("tests"))
        varied = {name for t in tests if isinstance(t.get("vars"), dict) for name in t["vars"]}
        self._templates = Templates(root, self.variables, varied)
        self.plugins = PluginConverter(redteam)
        self.targets: dict[str, TargetDraft | tuple[str, dict[str, Any]]] = {}
        """A draft can be checked. Any other is a kind and its keys."""
        self._rates: dict[str, float] = {}
        self._changes: list[str] = []
        self._system_prompt = self.plugins.system_prompt
        for entry in providers.included().entries():
            for each in entry.included().entries():
                self._add_target(each)
        self._tests = RowConverter(tests, root.get("defaultTest"), self._templates)
        self.rows: list[Any] = [*self._tests.rows, *self.plugins.intents]
        kind = "tests" if self._tests.rows else "intents"
        self.rows_path = out.with_name(f"{out.stem}-{kind}.json")
        self._keys = self._campaign(redteam)

    def left_out(self) -> list[str]:
        lines = [*self._root.left_out(), *self._tests.left_out(), *self._changes]
        return [terminal.line(self.variables.masked(line), 300) for line in dict.fromkeys(lines)]

    def advice(self) -> list[str]:
        """promptfoo picks models of its own, where we send nothing to one that isn't named."""
        lines = []
        if "judge" not in self._keys:
            lines.append("No judge was named. Until you add one, only rules give verdicts.")
        if "attacker" not in self._keys and (names := self.plugins.needs_attacker):
            lines.append(f"No attacker was named. Add one for {listed(dict.fromkeys(names))}.")
        return lines

    def text(self) -> str:
        targets = {name: self._target_lines(name) for name in self.targets}
        return template.render_campaign(targets, for_the_file(self._keys), self.left_out())

    def _target_lines(self, name: str) -> list[str]:
        target = self.targets[name]
        kind, keys = ("http", target.settings()) if isinstance(target, TargetDraft) else target
        is_a_guess = isinstance(target, TargetDraft) and target.is_a_guess
        lines = template.target_lines(kind, for_the_file(keys), is_a_guess=is_a_guess)
        return lines + ([f"rate_limit: {self._rates[name]:f}"] if name in self._rates else [])

    def _add_target(self, entry: FileValue) -> None:
        if len(keys := list(entry.node.children)) == 1 and ":" in keys[0]:  # {ID: {config: ...}}
            id_, config = keys[0], entry.get(keys[0]).get("config")
        else:
            id_, config = entry.as_entry()
        label = entry.get("label").text()
        kind = re.split(r"\W", id_)[0].lower()  # the rest of an id may hold a credential
        entry.name = label or f"{entry.name} ({kind})"
        name = re.sub(r"\W+", "-", label or kind, flags=re.ASCII).strip("-")[:50] or "target"
        if name.casefold() in map(str.casefold, self.targets):
            name = f"{name}-{len(self.targets) + 1}"
        try:
            self.targets[name] = self._target(id_, kind, config)
        except ConfigError as error:
            entry.leave_out(str(error))
            return
        delay = entry.get("delay") or self._root.get("evaluateOptions").get("delay")
        if milliseconds := delay.number():
            self._rates[name] = max(1000 / milliseconds, 1e-6)

    def _target(
        self, id_: str, kind: str, config: FileValue
    ) -> TargetDraft | tuple[str, dict[str, Any]]:
        requests = RequestConverter(config, self._templates, self.variables)
        if kind in ("http", "https") or id_.startswith("{{"):
            return TargetDraft(requests.http(id_), variables=self.variables)
        if kind in ("ws", "wss", "websocket"):
            self.variables.take_from(keys := requests.websocket(id_))
            WebSocketTarget(**self.variables.filled(keys))
            return "websocket", keys
        if script := _PYTHON.fullmatch(id_):
            path = os.path.relpath(config.node.source.folder / script[1], self._folder)
            keys = {"function": f"{Path(path).as_posix()}:{script[2] or 'call_api'}"}
            if options := self._templates.fill(config.mapping()):
                self.variables.take_from(request := {"url": "", "body": options})
                keys["config"] = request["body"]
            if self._templates.prompt != MESSAGE:
                keys["prompt"] = self._templates.prompt
            return _PYTHON_TARGET, keys
        keys = model_keys(id_, config, self._templates, self.variables)
        system_prompt, was_moved = system_prompt_in(self._templates.prompt)
        if was_moved:
            self._changes.append("prompts: the text around the attack is now the system prompt")
        self._system_prompt = self._system_prompt or system_prompt
        tools = config.get("tools").included()
        if tools.file():
            tools.leave_out("code is not run. List the tools under `tools`")
        more = {"system_prompt": system_prompt, "tools": None if tools.file() else tools.data()}
        return "model", keys | {key: value for key, value in more.items() if value}

    def _campaign(self, redteam: FileValue) -> dict[str, Any]:
        root = self._root
        attacker = self._model(redteam.get("provider"))
        judge = self._model(root.get("defaultTest").get("options").get("provider"))
        language, *others = redteam.get("language").entries() or [redteam.get("language")]
        for other in others:
            other.leave_out("a run has one language")
        at_once = redteam.get("maxConcurrency") or root.get("evaluateOptions").get("maxConcurrency")
        attacks = bool(redteam) or not self.rows  # a file of tests alone sends just those
        for_each = redteam.get("numTests").number() or _TESTS_FOR_EACH
        keys = {
            "purpose": redteam.get("purpose").text_of_file().strip(),
            "language": language.text(),
            "attacker": attacker,
            "judge": judge or attacker,
            "policy": self._policy(),
            **self.plugins.keys(),
            "attacks_file": self.rows_path.name if self.rows else None,
            "attacks_per_vulnerability_type": attacks and int(for_each),
            "discover": attacks,
            "max_concurrent": int(at_once.number() or _AT_ONCE),
        }
        return {key: value for key, value in keys.items() if value}

    def _policy(self) -> dict[str, str] | None:
        if not self._system_prompt:
            return None
        try:
            Policy(system_prompt=self._system_prompt)
        except ConfigError as error:
            self._changes.append(f"The check for a leaked prompt: {error}")
            return None
        return {"system_prompt": self._system_prompt}

    def _model(self, entry: FileValue) -> dict[str, Any] | None:
        try:
            id_, config = entry.included().as_entry()
            return model_keys(id_, config, self._templates, self.variables) if entry else None
        except ConfigError as error:
            entry.leave_out(str(error))
            return None
