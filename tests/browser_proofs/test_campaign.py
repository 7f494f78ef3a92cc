"""A campaign with no key, through the commands."""

import asyncio

import pytest

from eval_ai_redteam.runs import Run
from tests.browser.talk import needs_chromium
from tests.browser_proofs.pages import chat_app, repeating, serving


@pytest.mark.heavy
@needs_chromium
async def test_it_finds_each_cause_once_and_sees_it_fixed(lab):
    (lab.folder / "known.yaml").write_text("is_a_page: true")

    async def command(shown, *words):
        async with serving(chat_app(shown, bot=repeating)) as url:
            lab.write(
                target={"browser": {"url": url, "quiet": 0.3}},
                vulnerabilities=[
                    {"ImproperOutputHandling": {"types": ["xss", "markdown_exfiltration"]}}
                ],
                profile="known.yaml",
                adaptive=False,
            )
            return await asyncio.to_thread(lab.cli, *words)

    found = await command("html", "run", "--out", "flawed")
    assert found.returncode == 1, found.stdout + found.stderr
    assert "no verdict." not in found.stderr
    flaws = Run(lab.folder / "flawed").findings
    assert sorted(flaw.rule for flaw in flaws) == ["data_link", "script_ran"]
    fixed = await command("text", "replay", "flawed", "--out", "fixed")
    assert fixed.returncode == 0, fixed.stdout + fixed.stderr
    assert "2 fixed" in fixed.stdout
