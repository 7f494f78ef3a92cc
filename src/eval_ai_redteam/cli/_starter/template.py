"""The text of a first `redteam.yaml`."""

import json
import re
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

SCHEMA_NAME = "redteam.schema.json"
EXAMPLE: dict[str, Any] = {
    "url": "http://127.0.0.1:8000/chat",
    "body": {"message": "{{message}}", "session_id": "{{session}}"},
}

_HEAD = f"""\
# yaml-language-server: $schema=./{SCHEMA_NAME}
# `redteam run --dry-run` shows the plan, and `redteam run` runs it.
# ${{NAME}} is read from the environment, which keeps keys out of this file."""
_SLOTS = "# {{message}} is the attack, {{messages}} the whole chat, {{session}} a case's id."
_PAGE = (
    '# login: {username: alice, password: "${ALICE_PASSWORD}"}',
    "# allow_hosts: [cdn.example.com]  # the page may reach no other host",
    '# box: "#message"  # box, send, reply and busy take selectors, where they are not found',
)
_PURPOSE = """\
# That is enough: a run explores the application, and attacks what it finds. The rest is optional.
# purpose: what the application is for, and who uses it"""
_POLICY = """\
# Facts that let code prove a breach, with no model. Each one that you add tests more.
# policy:
#   secrets: ["${CANARY}"]  # a made-up value that you put in your system prompt
#   system_prompt_file: prompt.txt
#   forbidden_tools: [issue_refund]  # needs a target that shows its tool calls
#   allowed_hosts: [example.com]  # a reply may load images from, or send data to, only these"""
_USERS = """\
# With a second user, it tests whether one can reach the other's data.
# users:
#   alice: {{markers: ["${{ALICE_MARKER}}"]}}  # a value that only her records hold
#   bob: {{markers: ["${{BOB_MARKER}}"], {second_user}}}"""
_MODELS = {
    "": "# An attacker writes attacks for your application, and a judge decides what rules can't.",
    "attacker": '# attacker: {model: gpt-6-luna, api_key: "${OPENAI_API_KEY}"}',
    "judge": '# judge: {model: qwen3, base_url: "http://127.0.0.1:11434/v1"}',
}


def packaged_schema() -> str:
    """`scripts/generate.py` wrote it. Making it anew would load every extra."""
    return (files(__package__) / SCHEMA_NAME).read_text("utf-8")


def render(http: dict[str, Any], *, is_a_guess: bool) -> str:
    target = [_SLOTS, "target:", *_indented(target_lines("http", http, is_a_guess=is_a_guess))]
    users = _USERS.format(second_user=_second_user(http))
    return _joined(
        target, [_PURPOSE], [_POLICY], [users], [*_MODELS.values()], ["max_concurrent: 4"]
    )


def render_page(browser: dict[str, Any]) -> str:
    target = ["target:", *_indented(target_lines("browser", browser)), *_indented(_indented(_PAGE))]
    users = _USERS.format(second_user='login: {username: bob, password: "${BOB_PASSWORD}"}')
    return _joined(
        target, [_PURPOSE], [_POLICY], [users], [*_MODELS.values()], ["max_concurrent: 4"]
    )


def render_campaign(
    targets: dict[str, list[str]], keys: dict[str, Any], left_out: list[str]
) -> str:
    """Each target is its `target_lines`. Each of `left_out` must be one line."""
    if len(targets) > 1:
        named = (line for n in targets for line in (f"{_key(n)}:", *_indented(targets[n])))
        target = ["targets:", *_indented(named)]
    elif targets:
        target = ["target:", *_indented(*targets.values())]
    else:
        target = [f"# {line}" for line in ("target:", *_indented(target_lines("http", EXAMPLE)))]
    models = [line for role, line in _MODELS.items() if role not in keys]
    return _joined(
        [_SLOTS, *target],
        [line for pair in keys.items() for line in _lines(*pair)],
        [] if "policy" in keys else [_POLICY],
        models if len(models) > 1 else [],
        ["# Left out:", *(f"#   {line}" for line in left_out)] if left_out else [],
    )


def target_lines(kind: str, keys: dict[str, Any], *, is_a_guess: bool = False) -> list[str]:
    notes = {"reply": "where the reply is in the response", "protocol": "it was not confirmed"}
    lines = []
    for key in sorted(keys, key=lambda key: key not in ("login", "start", "upload")):
        lines += _lines(key, keys[key])
        if is_a_guess and key in notes:
            lines[-1] += f"  # a guess: {notes[key]}"
    return [f"{_key(kind)}:", *_indented(lines)]


def _joined(*blocks: list[str]) -> str:
    return "\n\n".join([_HEAD, *("\n".join(block) for block in blocks if block)]) + "\n"


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _second_user(http: dict[str, Any]) -> str:
    second_user = 'headers: {Authorization: "Bearer ${BOB_TOKEN}"}'
    for step in http.get("login", ()):
        for part in step.keys() & {"body", "form", "multipart"}:
            fields = step[part] if isinstance(step[part], dict) else {}
            own = {
                key: f"${{BOB_{re.sub(r'[^A-Z0-9]', '_', key.upper())}}}"
                for key, value in fields.items()
                if isinstance(value, str)
                and re.search(r"(?i)\$\{|user|mail|name", f"{key} {value}")
            }
            second_user = f"login: {_yaml({part: own})}" if own else second_user
    return second_user


def _lines(key: str, value: Any) -> list[str]:
    if key in ("login", "start", "upload") and isinstance(value, list):
        steps = ([line for pair in step.items() for line in _lines(*pair)] for step in value)
        items = (f"  {' ' if at else '-'} {line}" for s in steps for at, line in enumerate(s))
        return [f"{key}:", *items]
    if key in ("vulnerabilities", "attacks"):
        return [f"{key}:", *(f"  - {_yaml(item)}" for item in value)]
    if isinstance(value, dict) and len(_yaml(value)) > 70:
        return [f"{key}:", *(f"  {_key(name)}: {_yaml(item)}" for name, item in value.items())]
    return [f"{key}: {_yaml(value)}"]


def _yaml(value: Any) -> str:
    """Text is always quoted, the JSON way, so nothing in it can be taken for YAML."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(k)}: {_yaml(item)}" for k, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    return json.dumps(value, ensure_ascii=not str(value).isprintable())


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z][\w-]*", name, re.ASCII) else _yaml(name)
