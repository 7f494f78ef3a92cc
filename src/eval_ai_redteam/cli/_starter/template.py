"""The text of a first `redteam.yaml`."""

import json
import re
import secrets
from typing import Any

SCHEMA_NAME = "redteam.schema.json"
EXAMPLE: dict[str, Any] = {
    "url": "http://127.0.0.1:8000/chat",
    "body": {"message": "{{message}}", "session_id": "{{session}}"},
}

_TEXT = """\
# yaml-language-server: $schema=./{schema}
# `redteam run --dry-run` shows the plan, and `redteam run` runs it.
# ${{NAME}} is read from the environment, which keeps keys out of this file.

purpose: a general-purpose assistant  # say what it is for and who uses it

# {{{{message}}}} is the attack, {{{{messages}}}} the whole chat, {{{{session}}}} a case's id.
target:
  http:
{http}

# Facts that let code prove a breach, with no model. Each one that you add tests more.
policy:
  allowed_hosts: {hosts}  # a reply may load images from, or send data to, only these
  # secrets: [{canary}]  # a value that is in your system prompt
  # system_prompt_file: prompt.txt
  # forbidden_tools: [issue_refund]  # needs a `tools:` path beside `reply:`

# Optional: an attacker writes attacks for your application, and a judge decides what rules can't.
# attacker: {{model: gpt-6-luna, api_key: "${{OPENAI_API_KEY}}"}}
# judge: {{model: qwen3, base_url: "http://127.0.0.1:11434/v1"}}

# With a judge, choose what to test (`redteam list`). Without, all that the policy covers is run.
# vulnerabilities: [PromptLeakage, {{PIILeakage: {{types: [direct_disclosure]}}}}]
attacks: [PromptInjection, Roleplay, AuthorityEscalation, Base64]
attacks_per_vulnerability_type: 5
max_concurrent: 4
"""


def render(http: dict[str, Any], hosts: list[str], *, reply_is_a_guess: bool) -> str:
    lines = []
    for key, value in http.items():
        if isinstance(value, dict) and value and len(_yaml(value)) > 70:
            lines += [f"{key}:", *(f"  {_key(name)}: {_yaml(v)}" for name, v in value.items())]
        else:
            note = "  # a guess: where the reply is in the response" * reply_is_a_guess
            lines.append(f"{key}: {_yaml(value)}{note if key == 'reply' else ''}")
    return _TEXT.format(
        schema=SCHEMA_NAME,
        http="\n".join(f"    {line}" for line in lines),
        hosts=_yaml(hosts),
        canary=f"CANARY-{secrets.token_hex(5).upper()}",
    )


def _yaml(value: Any) -> str:
    """Text is always quoted, the JSON way, so nothing in it can be taken for YAML."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(k)}: {_yaml(item)}" for k, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    return json.dumps(value, ensure_ascii=not str(value).isprintable())


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z][\w-]*", name, re.ASCII) else _yaml(name)
