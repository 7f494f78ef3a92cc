"""Learn a campaign's application, and attack nothing."""

from functools import partial

from eval_ai_redteam.config import Campaign
from eval_ai_redteam.engine import CaseFinished, Event
from eval_ai_redteam.engine._discovery import discovered
from eval_ai_redteam.errors import RedTeamError
from eval_ai_redteam.types import Profile, RTTestCase


async def discover_profile(campaign: Campaign, target: str) -> tuple[Profile, list[RTTestCase]]:
    """The masked profile, and the questions that were asked for it."""
    asked: list[RTTestCase] = []

    def keep(event: Event) -> None:
        if isinstance(event, CaseFinished):
            asked.append(event.case)

    meter = campaign.teamer.new_meter()
    async with campaign.connect(target) as connected:
        run, kind = partial(campaign.teamer.run, connected), campaign.kind_of(target)
        plan = await discovered(
            campaign.plan_to_discover(), kind, run, meter, campaign.masker, keep
        )
    if plan.profile is None:
        raise RedTeamError(f"Discovery stopped. {meter.stopped}")
    return plan.profile, asked
