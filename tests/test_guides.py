"""The guides' YAML loads, and their command lines parse."""

import os
import re
import shlex
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from typer.main import get_command

from eval_ai_redteam.cli._app import app
from eval_ai_redteam.config import load_config

GUIDES = sorted((Path(__file__).parents[1] / "docs/guides").glob("*.md"))
TARGET = {"http": {"url": "https://staging.example.com/chat", "body": {"message": "{{message}}"}}}


def blocks(guide, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", guide.read_text("utf-8"))


@pytest.mark.parametrize("guide", [g for g in GUIDES if blocks(g, "yaml")], ids=lambda g: g.name)
def test_the_yaml_loads(guide, tmp_path, monkeypatch):
    """A part of a file is read with the guide's latest target, as its reader would have it."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name in re.findall(r"\$\{([A-Z_]+)\}", guide.read_text("utf-8")):
        monkeypatch.setenv(name, f"ZEBRA-{os.urandom(6).hex()}")
    (tmp_path / "agent.py").write_text("\n".join(blocks(guide, "python")))
    earlier, yaml = {"target": TARGET}, YAML(typ="safe")
    for block in blocks(guide, "yaml"):
        keys = yaml.load(block)
        if re.match(r"# \.git(hub|lab)", block):
            continue
        if isinstance(keys, list):
            (tmp_path / "rows.yaml").write_text(block)
            users = {row["user"]: {"headers": {"X-User": row["user"]}} for row in keys}
            keys = {"attacks_file": "rows.yaml", "users": users}
        yaml.dump(earlier | keys, tmp_path / "redteam.yaml")
        assert load_config(tmp_path / "redteam.yaml").target_names == ["target"]
        earlier = {"target": keys.get("target", earlier["target"])}


@pytest.mark.parametrize("guide", GUIDES, ids=lambda g: g.name)
def test_the_commands_parse(guide):
    text = guide.read_text("utf-8")
    typed = re.findall(
        r"(?m)^ *(?:- (?:run: )?)?redteam (.+)", "".join(blocks(guide, "(?:sh|yaml)"))
    )
    mentioned = re.findall(r"`redteam ([^`]+)`", text)
    assert typed or mentioned
    commands = get_command(app).commands
    for line in typed:
        name, *words = shlex.split(line.partition(" > ")[0], comments=True)
        commands[name].make_context(name, words)
    for line in mentioned:  # these may leave out their arguments
        name, *words = line.split()
        options = {option for parameter in commands[name].params for option in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= options, line
