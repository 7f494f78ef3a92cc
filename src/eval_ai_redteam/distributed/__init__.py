"""Run a campaign's jobs on the workers of a Dask cluster.

The client keeps all that a run shares: the order of jobs, the meter, the floor and the inputs
already used. A worker runs whole cases, and asks the client before each call.
"""

from eval_ai_redteam.distributed._cluster import Cluster
from eval_ai_redteam.distributed._station import Setup, Site

__all__ = ["Cluster", "Setup", "Site"]
