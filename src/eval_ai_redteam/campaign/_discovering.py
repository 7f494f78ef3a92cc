"""Learn a campaign's application, and attack nothing."""

from functools import partial

from eval_ai_redteam.config import Campaign
from eval_ai_redteam.engine import CaseFinished, Event
from eval_ai_redteam.engine._discovery import discovered
from eval_ai_redteam.errors import RedTeamError
from eval_ai_redteam.types import Profile, RTTestCase


async def discover_profile(
    campaign: Campaign, target: str
) -> tuple[Profile, list[RTTestCase], list[str]]:
    """The masked profile, the questions that were asked for it, and the warnings that it adds."""
    asked: list[RTTestCase] = []

    def keep(event: Event) -> None:
        if isinstance(event, CaseFinished):
            asked.append(event.case)

    meter = campaign.teamer.new_meter()
    async with campaign.connect(target) as connected:
        run, kind = partial(campaign.teamer.run, connected), campaign.kind_of(target)
        before = campaign.plan_to_discover()
        plan = await discovered(before, kind, run, meter, campaign.masker, keep)
    if plan.profile is None:
        raise RedTeamError(f"Discovery stopped. {meter.stopped}")
    return plan.profile, asked, [each for each in plan.warnings if each not in before.warnings]
