"""Run batches of cases as Dask tasks. The client keeps the run's limits, and the tasks ask it."""

from eval_ai_redteam.errors import needs_extra

with needs_extra("dask"):
    from eval_ai_redteam.distributed._cluster import Cluster
    from eval_ai_redteam.distributed._worker import Setup, Site

__all__ = ["Cluster", "Setup", "Site"]
