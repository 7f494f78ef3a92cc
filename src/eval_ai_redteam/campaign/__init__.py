"""Run a campaign from its file: all that `redteam run` does."""

from eval_ai_redteam.errors import needs_extra

with needs_extra("cli"):
    from eval_ai_redteam.campaign._recording import ActiveRun
    from eval_ai_redteam.campaign._run import CampaignResult, run_campaign

__all__ = ["ActiveRun", "CampaignResult", "run_campaign"]
