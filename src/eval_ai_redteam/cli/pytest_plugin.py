"""Collect `pytest redteam.yaml` as a campaign, and `pytest DIR/run.jsonl` as its stored breaches.

Only a file named on the command line is collected, so an ordinary test run attacks nothing and
imports nothing more than this module.
"""

from pathlib import Path

import pytest


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    is_campaign = "redteam" in file_path.stem and file_path.suffix in (".yaml", ".yml")
    if (is_campaign or file_path.name == "run.jsonl") and parent.session.isinitpath(file_path):
        from eval_ai_redteam.errors import MissingExtra, needs_extra

        try:
            with needs_extra("cli"):
                from eval_ai_redteam.cli._pytest_items import CampaignFile
        except MissingExtra as missing:
            raise parent.CollectError(str(missing)) from None
        return CampaignFile.from_parent(parent, path=file_path)
    return None
