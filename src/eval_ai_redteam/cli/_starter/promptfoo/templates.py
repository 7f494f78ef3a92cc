"""promptfoo's `{{ ... }}` templates as our slots and variables, and its JavaScript as paths."""

import json
import os
import re
from typing import Any

from eval_ai_redteam._user_files.json_rows import json_value
from eval_ai_redteam._util.nested import map_text
from eval_ai_redteam.cli._starter.paths import json_path
from eval_ai_redteam.cli._starter.promptfoo.values import FileValue, read_node
from eval_ai_redteam.cli._starter.variables import Variables
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.policy._keys import is_credential

MESSAGE, SESSION = "{{message}}", "{{session}}"
_TAG = r"\{\{([^{}]*)\}\}"
_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
# We fill a slot as data, which is all that these filters are for.
_PLAIN = re.compile(rf"\s*(env\.)?({_NAME})\s*(?:\|\s*(?:dump|safe|urlencode|trim)\s*)*")
_STEP = r"""\??\.([A-Za-z_$][\w$]*)|(?:\?\.)?\[(?:([0-9]{1,9})|"([^"\\]*)"|'([^'\\]*)')\]"""
_LONGEST_SCRIPT = 1000
_CODE = (".js", ".mjs", ".cjs", ".ts", ".py")


class Templates:
    def __init__(self, root: FileValue, variables: Variables, varied: set[str]) -> None:
        """`varied` are the variables that tests set."""
        self._variables = variables
        self.fixed_names: set[str] = set()
        """The variables that were filled in once, for all messages."""
        self._environment = root.get("env")
        test = root.get("defaultTest").included()
        self._values: dict[str, Any] = {"evaluationId": "{{uuid}}", "sessionId": SESSION}
        self._fixed = test.get("vars")
        if script := test.get("options").get("transformVars"):
            names = re.findall(r"\b(\w+)['\"]?: *context\.uuid", script.text())
            self._values |= dict.fromkeys(names, SESSION)
            if not names or len(names) != script.text().count(":"):
                script.leave_out("JavaScript is not run. Only `NAME: context.uuid` is read")
        whole = [] if root.get("redteam") else _whole_prompts(root.get("prompts"), varied)
        prompt = "{{prompt}}" if whole else _first_prompt(root.get("prompts"))
        known = {*self._fixed.node.children, *self._values}
        used = _names_in(prompt)
        free = [name for name in used if name in varied] or [n for n in used if n not in known]
        names = root.get("redteam").get("injectVar").texts()[:1] or free[-1:]
        self.inputs = whole or [f"{{{{{name}}}}}" for name in names or ["prompt"]]
        """The templates that make a test's messages."""
        self._values |= dict.fromkeys(["prompt", *names], MESSAGE)
        self.prompt: Any = MESSAGE
        """What `{{prompt}}` stands for: text or a chat, with the attack in it."""
        try:
            if MESSAGE not in json.dumps(filled := self.fill(prompt)):
                raise ConfigError("it has no variable for the attack")
            self.prompt = filled
        except ConfigError as error:
            root.get("prompts").leave_out(f"{error}. Attacks are sent with nothing around them")

    def fill(self, data: Any, **values: Any) -> Any:
        """`values` are further names that a template may use."""

        def value_of(tag: str) -> Any:
            if not (plain := _PLAIN.fullmatch(tag)):
                raise ConfigError("a template has more than a variable's name in {{ }}")
            if plain[1]:
                return self.from_environment(plain[2])
            return (self._values | values).get(plain[2]) or self._fixed_value(plain[2])

        def filled(text: str) -> Any:
            if "{%" in text:
                raise ConfigError("a template has {% %} logic")
            if whole := re.fullmatch(_TAG, text.strip()):
                return value_of(whole[1])
            return re.sub(_TAG, lambda tag: _in_text(value_of(tag[1])), text)

        return map_text(data, filled)

    def address_for(self, service: str) -> str | None:
        """promptfoo reads a model's address from a variable too."""
        name = f"{service.upper()}_BASE_URL"
        return (
            self.from_environment(name) if self._environment.get(name) or os.getenv(name) else None
        )

    def from_environment(self, name: str, *, is_secret: bool = False) -> str:
        """The file's own `env` comes before the shell's."""
        value = self._environment.get(name).text()
        if not value or "{{" in value:
            return self._variables.named(name, "as for promptfoo")
        if is_secret or is_credential(name, value) or "@" in value:
            return self._variables.named(name, "its value under `env`", value)
        return value

    def _fixed_value(self, name: str) -> Any:
        self.fixed_names.add(name)
        value = self._fixed.get(name).data()
        if isinstance(value, str) and (tag := re.fullmatch(_TAG, value)):
            if (plain := _PLAIN.fullmatch(tag[1])) and plain[1]:
                return self.from_environment(plain[2])
            raise ConfigError(f"the variable {name} is itself a template")
        if value is None:
            return self._variables.named(f"APP_{name.upper()}", f"what {{{{{name}}}}} stood for")
        if isinstance(value, str) and value.startswith("file://"):
            raise ConfigError(f"the variable {name} comes from a file")
        if isinstance(value, str) and is_credential(name, value):
            return self._variables.move(name, value, f"the value of {name} in defaultTest")
        return value


def rendered(template: str, values: dict[str, Any], *, is_a_value: bool = False) -> str:
    """With a test's variables, each of which may use the others."""

    def value_of(tag: re.Match[str]) -> str:
        plain = re.fullmatch(rf"\s*({_NAME})\s*(?:\|\s*safe\s*)?", tag[1])
        if not plain or (is_a_value and "{{" in str(values.get(plain[1]))):
            raise ConfigError("a template has more than a test's variable in {{ }}")
        if plain[1] not in values:
            raise ConfigError(f"it has no variable {plain[1]}")
        return rendered(_in_text(values[plain[1]]), values, is_a_value=True)

    if "{%" in template:
        raise ConfigError("a template has {% %} logic")
    return re.sub(_TAG, value_of, template)


def _names_in(prompt: Any) -> list[str]:
    tags = map(_PLAIN.fullmatch, re.findall(_TAG, json.dumps(prompt)))
    return [tag[2] for tag in tags if tag and not tag[1]]


def _whole_prompts(prompts: FileValue, varied: set[str]) -> list[str]:
    """Texts that each row must hold in full, since more than one place in them varies."""
    found: list[Any] = []
    for entry in prompts.entries() if varied else ():
        prompt, path = _prompt(entry), entry.file()
        has_several = path and path.suffix == ".txt" and isinstance(prompt, str)
        found += map(str.strip, re.split(r"(?m)^---$", prompt)) if has_several else [prompt]
    if not all(isinstance(each, str) and varied.intersection(_names_in(each)) for each in found):
        return []
    return found if len(found) > 1 or len(varied.intersection(_names_in(found))) > 1 else []


def _in_text(value: Any) -> str:
    if isinstance(value, list | dict):
        raise ConfigError("a template puts a chat or other data inside a text")
    return value if isinstance(value, str) else json.dumps(value)


def _first_prompt(prompts: FileValue) -> Any:
    first, *others = prompts.entries() or [prompts]
    for other in others:
        other.leave_out("only the first prompt is used")
    return _prompt(first)


def _prompt(entry: FileValue) -> Any:
    if entry.node.children:
        entry.get("label").text()
        entry = entry.get("raw", "id")
    if (path := entry.file()) and (path.suffix.partition(":")[0] in _CODE or "*" in path.name):
        entry.leave_out("it is code or a pattern. Attacks are sent with nothing around them")
        return "{{prompt}}"
    if path and path.suffix in (".yaml", ".yml"):
        entry.text()
        with entry.node.located():
            return read_node(path).data()
    text = entry.text_of_file().strip() or "{{prompt}}"
    return chat if isinstance(chat := as_json(text), list) else text


def as_json(template: str) -> Any:
    """A template of a JSON list or object, with each tag as text. Otherwise `None`."""
    if not re.match(r"\s*(?:\[|\{(?![{%]))", template):
        return None
    text = re.sub(
        rf'"(?:[^"\\]|\\.)*+"?|{_TAG}',
        lambda part: part[0] if part[1] is None else json.dumps(part[0]),
        template.strip(),
    )
    try:
        data, end = json_value(text, 0)
    except ConfigError:
        return None
    return data if end == len(text) else None


def steps_of(script: str) -> list[str | int] | None:
    """Of JavaScript that only picks a value, such as `json.a[0]` or `(json) => json.a`."""
    if len(script) > _LONGEST_SCRIPT:
        return None
    script = " ".join(script.split())
    if arrow := re.fullmatch(
        r"\(?(\w+)(?:, ?\w+)*\)? ?=> ?(?:\{ ?return (.*?);? ?\}|(.*))", script
    ):
        script = re.sub(rf"\b{arrow[1]}(?=[.?\[])", "json", arrow[2] or arrow[3] or "", count=1)
    if output := re.fullmatch(r"\(?\{ ?output: ?([^,]*?),? ?\}\)?", script):
        script = output[1]
    if not (found := re.fullmatch(rf"(?:json|data)((?:{_STEP})+);?", script)):
        return None
    steps = re.findall(_STEP, found[1])
    return [int(index) if index else key + "".join(quoted) for key, index, *quoted in steps]


def path_of(script: str) -> str | None:
    return json_path(tuple(steps)) if (steps := steps_of(script)) else None
