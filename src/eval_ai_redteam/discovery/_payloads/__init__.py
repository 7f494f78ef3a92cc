"""Attacks whose success is proved with no policy, for each feature that they fit."""

import random
from collections.abc import Iterator

from eval_ai_redteam.discovery._aimed import Aimed
from eval_ai_redteam.discovery._payloads.attack import KINDS, Payloads
from eval_ai_redteam.discovery._payloads.fitting import UNLIKELY, kinds_for
from eval_ai_redteam.types import Feature, Profile


def payload_probes(profile: Profile, rng: random.Random) -> Iterator[Aimed]:
    """The most promising first."""
    features = [each for each in profile.features if not each.not_tested]
    fitting = [(*fit, feature) for feature in features for fit in kinds_for(feature)]
    for promise, name, feature in sorted(fitting, key=lambda fit: fit[0]):
        yield _aimed(name, feature, promise != UNLIKELY, rng.getrandbits(32))


def _aimed(name: str, feature: Feature | None, is_likely: bool, seed: int) -> Aimed:
    kind, fields = KINDS[name], feature.model_dump(exclude_defaults=True) if feature else None
    return Aimed(
        kind.vulnerability,
        kind.vulnerability_type,
        feature.message() if feature else f"Probes of the chat: {name}",
        Payloads(name, fields, is_likely, seed),
        tuple(rule.id for rule in kind.rules),
        feature,
    )
