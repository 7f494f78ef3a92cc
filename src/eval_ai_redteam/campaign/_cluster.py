"""`redteam run --dask`: each worker loads the configuration itself, with its own environment."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import partial
from pathlib import Path

from eval_ai_redteam.config import Campaign, load_config
from eval_ai_redteam.distributed import Cluster, Site
from eval_ai_redteam.errors import ConfigError


def cluster_for(campaign: Campaign, target: str, address: str) -> Cluster:
    if campaign.has_traces(target):
        raise ConfigError("traces are received in one process, so they don't work with --dask")
    # The path is sent and not the text, which may hold a key and names the files beside it.
    setup = partial(_open_site, campaign.path.absolute(), campaign.exact_fingerprint, target)
    return Cluster(address, campaign.teamer, setup)


@asynccontextmanager
async def _open_site(path: Path, fingerprint: str, target: str) -> AsyncIterator[Site]:
    if not path.is_file():
        raise ConfigError(f"It has no {path}. Each worker needs that file, at the same path")
    async with aclosing(load_config(path, need_campaign=False)) as campaign:
        if campaign.exact_fingerprint != fingerprint:
            raise ConfigError(
                f"Its {path} gives another campaign. The file, the files that it names and its "
                "variables must be the same there, apart from credentials"
            )
        async with campaign.connect(target) as connected:
            yield Site(campaign.teamer, connected, campaign.credentials)
