"""Attachments and screenshots in the HTML report."""

import pytest

from eval_ai_redteam import Attachment, RTTurn
from eval_ai_redteam.reports import _page_files, write_reports
from tests.attachments.files import PICTURE, Sending, png
from tests.reports.browsing import CUT_OFF, IN_CHROMIUM, PHONE
from tests.reports.runs import HOSTILE
from tests.targets.servers import SECRET, leakage, teamer

pytestmark = [*IN_CHROMIUM, pytest.mark.heavy]
SCRIPT = (
    b"<svg xmlns='http://www.w3.org/2000/svg' onload='console.log(1)'><script>alert(1)</script>"
)
ACTIVE = [
    Attachment.of("page.html", b"<html>" + SCRIPT),
    Attachment.of("logo.svg", SCRIPT),
    Attachment.of(HOSTILE, SCRIPT + b" ", "image/png"),
]
SHOT = Attachment.of("screenshot.png", png(200, 900))


async def page_of(folder, *files_of_cases):
    async def target(message, attachments):
        text = SECRET if PICTURE in attachments else "Read."
        return RTTurn(role="assistant", content=text, screenshot=SHOT)

    attacks = [Sending.of(files) for files in files_of_cases]
    for number, attack in enumerate(attacks):
        attack.weight += number  # so that they differ
    assessment = await teamer().red_team(
        target, [leakage()], attacks, attacks_per_vulnerability_type=len(attacks)
    )
    return write_reports(assessment, ["html"], folder)[0]


@pytest.mark.parametrize("viewport", [None, PHONE])
async def test_images_are_shown_and_other_files_can_only_be_saved(tmp_path, opened, viewport):
    path = await page_of(tmp_path, [PICTURE, *ACTIVE])
    async with opened(path, viewport=viewport) as page:
        await page.evaluate("for (const d of document.querySelectorAll('details')) d.open = true")
        await page.wait_for_selector("#list .file img")
        for section in ("#flaws", "#list"):
            images = page.locator(f"{section} .file img")
            widths = "all => Promise.all(all.map(i => i.decode().then(() => i.naturalWidth)))"
            assert await images.evaluate_all(widths) == [8, 900]
        async with page.expect_download() as saving:
            await page.locator("#list .file a").nth(2).click()
        download = await saving.value
        assert download.suggested_filename == "logo.svg"
        assert (await download.path()).read_bytes() == SCRIPT
        assert await page.evaluate(CUT_OFF) == []


async def test_past_its_room_the_page_only_names_a_file(tmp_path, opened, monkeypatch):
    monkeypatch.setitem(_page_files.ROOM, "other", 1)
    path = await page_of(tmp_path, ACTIVE[:2])
    async with opened(path) as page:
        await page.click("#list summary")
        await page.wait_for_selector("#list .file")
        assert await page.locator("#list .file a").count() == 1
        text = await page.locator("#list .file").nth(1).inner_text()
        assert f"attachments/{ACTIVE[1].sha256}" in text
        assert "only in the run's folder" in text
