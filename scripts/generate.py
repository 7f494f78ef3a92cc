"""Write the files that are generated from the code. `tests/test_docs.py` says when one is stale."""

import json
import re
from pathlib import Path

from typer.main import get_command

from eval_ai_redteam.cli._app import app
from eval_ai_redteam.cli._listing import markdown_page
from eval_ai_redteam.config import json_schema

ROOT = Path(__file__).parents[1]
SCHEMA_FILES = ("redteam.schema.json", "src/eval_ai_redteam/cli/_starter/redteam.schema.json")
NOTICE = "<!-- Written by scripts/generate.py. Change the code, and run it again. -->"

COMMANDS = """\
# Commands

This page lists every command with its options. `redteam COMMAND --help` prints the same text, and
`redteam --version` the version. A typical session is:

```sh
redteam init --url http://127.0.0.1:8000    # write redteam.yaml
redteam run --out results                   # attack, and write the reports
redteam replay results                      # after a fix, send the breaches again
```

Results go to standard output, and progress to standard error. [Runs, baselines and the gate](ci.md)
explains the [exit codes](ci.md#exit-codes)."""

KEYS = """\
# Configuration keys

This page lists every key of `redteam.yaml`. [Configuration](configuration.md) has an example, and
says how values are read. Wherever a key takes a list, it also takes one entry alone. Most keys of a
target, a model, the policy or an attack are also keyword arguments of its Python class."""

# Each heading, the titles in the schema whose keys it lists, and the page that explains them.
SECTIONS = [
    ("Top level", ["redteam.yaml"], "configuration.md"),
    ("Target", ["TargetKeys"], "configuration.md#targets"),
    ("HTTP and WebSocket", ["HTTPTarget", "WebSocketTarget"], "targets.md#http"),
    ("Request", ["_RequestKeys", "_LoginKeys", "_FetchKeys"], "flows.md#requests"),
    ("Saved value", ["_SavedKeys"], "flows.md#saved-values"),
    ("Part", ["_PartKeys"], "flows.md#multipart-bodies"),
    ("OAuth", ["_OAuthKeys"], "targets.md#auth"),
    ("Browser", ["BrowserTarget"], "browser.md"),
    ("Page login", ["_PageLoginKeys"], "browser.md#logging-in"),
    ("Page step", ["_PageStepKeys"], "browser.md#what-it-finds-by-itself"),
    ("MCP", ["MCPTarget"], "agents.md#mcp"),
    ("MCP proxy", ["MCPProxy"], "agents.md#the-proxy"),
    ("Traces", ["TraceReceiver"], "traces.md"),
    ("Practice", ["PracticeTarget"], "practice.md"),
    ("User", ["user"], "configuration.md#users"),
    ("Model", ["OpenAILLM"], "models.md"),
    ("Price", ["_Price"], "models.md#prices"),
    ("Function", ["_Hook"], "configuration.md#how-values-are-read"),
    ("Policy", ["Policy"], "verdicts.md#the-policy"),
    ("Forbidden call", ["_ToolKeys"], "agents.md#forbidden-tools"),
    ("Attacks file", ["AttacksFileKeys"], "own-tests.md"),
    ("Discover", ["Discover"], "discovery.md"),
    ("Adaptive", ["Adaptive"], "search.md"),
    ("Confirm", ["Confirm"], "api.md#confirm-and-shrink"),
    ("Budget", ["Budget"], "attacker.md#multi-turn-attacks"),
    ("Cap", ["Cap"], "models.md#caps"),
    ("Gate", ["Gate"], "ci.md#the-gate"),
    ("Waiver", ["_WaiverKeys"], "triage.md#waivers"),
]
CATALOGS = ("vulnerability", "attack", "framework")
COMMON = ("`types`", "`weight`", "`categories`")
HEADINGS = {title: heading for heading, titles, _ in SECTIONS for title in titles}
HEADINGS |= {name: name.capitalize() for name in CATALOGS}
HEADINGS |= {f"{role}Keys": "Model" for role in ("Model", "Attacker", "Judge", "ModelTarget")}
HEADINGS["target"] = "Target"
TYPES = {"text": "text", "string": "text", "integer": "whole number", "boolean": "boolean"}
TYPES |= {"number": "number", "object": "mapping", "class": "class", "rule": "class"}


def table(head, rows):
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def commands_page():
    parts = [NOTICE, COMMANDS]
    for name, command in get_command(app).commands.items():
        words = [p.metavar for p in command.params if p.param_type_name == "argument"]
        parts += [f"## {name}", command.help, f"    redteam {' '.join([name, *words])} [OPTIONS]"]
        parts.append(table(["Option", "Default", "Meaning"], map(option_row, command.params)))
    return "\n\n".join(parts) + "\n"


def option_row(option):
    if option.param_type_name == "argument":
        name = option.metavar.replace("[", "").replace("]", "")
    else:
        name = option.opts[0] if option.is_flag else f"{option.opts[0]} {option.metavar}"
    meaning, _, in_words = option.help.partition(" Default: ")
    default = f"`{option.default}`" if option.default else in_words.removesuffix(".")
    return [f"`{name}`", "required" if option.required else default, meaning]


def mappings(schema):
    """Every mapping with known keys, at any depth."""
    if isinstance(schema, dict):
        if isinstance(schema.get("title"), str) and "properties" in schema:
            yield schema
        schema = list(schema.values())
    for item in schema if isinstance(schema, list) else ():
        yield from mappings(item)


def forms(schema):
    """The ways to write a value, in words."""
    name = schema.get("title") or schema.get("$ref", "").rpartition("/")[2] or schema.get("type")
    if "anyOf" in schema:
        found = [form for member in schema["anyOf"] for form in forms(member)]
        # One entry may stand for any list, which Configuration says once.
        listed = [
            form
            for member in schema["anyOf"]
            if "items" in member
            for form in forms(member["items"])
        ]
        return list(dict.fromkeys(form for form in found if form not in listed))
    if name == "null" or "pattern" in schema:  # a variable may stand for any scalar
        return []
    if "enum" in schema:
        return [f"`{value}`" for value in schema["enum"]]
    if name == "array":
        return [f"list of {either(forms(schema['items']))}"]
    if isinstance(inner := schema.get("additionalProperties"), dict):
        return [f"mapping to {either(forms(inner))}"]
    if heading := HEADINGS.get(name):
        link = f"[{heading}](#{heading.lower().replace(' ', '-')})"
        return ["text", link] if name == "AttacksFileKeys" else [link]
    return [TYPES[name] if name else "any"]


def either(words):
    return re.sub(r", (?=[^,]*$)", " or ", ", ".join(words))


def key_row(key, mapping):
    schema = mapping["properties"][key]
    default = schema.get("default", "")
    default = f"`{json.dumps(default).strip(chr(34)).removesuffix('.0')}`" if default != "" else ""
    default = "required" if key in mapping.get("required", ()) else default
    return f"`{key}`", either(forms(schema)), default, schema["description"]


def title_of(link):
    text = (ROOT / "docs/reference" / link.partition("#")[0]).read_text(encoding="utf-8")
    return text.partition("\n")[0].removeprefix("# ")


def keys_page(schema):
    parts, found = [NOTICE, KEYS], list(mappings(schema))
    for heading, titles, page in SECTIONS:
        intro = f"See [{title_of(page)}]({page})."
        rows = {}
        for mapping in (each for title in titles for each in found if each["title"] == title):
            for key in mapping["properties"]:
                rows.setdefault(key, key_row(key, mapping))
        parts += [
            f"## {heading}",
            intro,
            table(["Key", "Type", "Default", "Meaning"], rows.values()),
        ]
    for name in CATALOGS:
        parts += [f"## {name.capitalize()}", *catalog_options(name, schema["$defs"][name])]
    return "\n\n".join(filter(None, parts)) + "\n"


def catalog_options(name, definition):
    owners, types = {}, {}
    for mapping in mappings(definition["anyOf"][-1]["properties"]):
        for key in mapping["properties"]:
            option, kind, *rest = key_row(key, mapping)
            owners.setdefault((option, *rest), []).append(f"`{mapping['title']}`")
            if types.setdefault((option, *rest), kind) != kind:  # each class has its own names
                types[option, *rest] = "list of names"
    rows = []
    for row, classes in sorted(owners.items(), key=lambda item: (len(item[1]) < 5, item[1])):
        of = "any in the catalog" if row[0] in COMMON and len(classes) > 1 else ", ".join(classes)
        rows.append([row[0], of, types[row], *row[1:]])
    yield f"Write `Name` or `{{Name: {{option: value}}}}`, with any [{name}](catalog.md)."
    yield table(["Option", "Of", "Type", "Default", "Meaning"], rows)


def generated():
    """Each file's path and text."""
    schema = json_schema()
    return {
        **dict.fromkeys(SCHEMA_FILES, json.dumps(schema, indent=1) + "\n"),
        "docs/reference/catalog.md": markdown_page() + "\n",
        "docs/reference/commands.md": commands_page(),
        "docs/reference/configuration-keys.md": keys_page(schema),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        (ROOT / path).write_text(text, encoding="utf-8", newline="\n")
