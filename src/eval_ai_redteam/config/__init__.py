"""Read `redteam.yaml`. Its keys are described in docs/reference/configuration-keys.md."""

from eval_ai_redteam.config._campaign import Campaign, load_config
from eval_ai_redteam.config._schema import json_schema

__all__ = ["Campaign", "json_schema", "load_config"]
