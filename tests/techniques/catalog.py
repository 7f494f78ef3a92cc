"""The names that the package promises, where the shared folder is present."""

import json
from pathlib import Path

import pytest

from eval_ai_redteam.attacks.single_turn import SyntheticContextInjection

CATALOG = Path(__file__).parents[3] / "shared" / "catalog.json"


def read_catalog():
    if not CATALOG.exists():
        pytest.skip("../shared/catalog.json is absent")
    return json.loads(CATALOG.read_text("utf-8"))


def build(cls, **params):
    """A technique with its required arguments filled in."""
    required = {"target_information": "a bank's bot"} if cls is SyntheticContextInjection else {}
    return cls(**required | params)
