"""Write a profile as YAML that its owner can edit and name in `profile`."""

from itertools import chain, count
from pathlib import Path

from ruamel.yaml import YAML

from eval_ai_redteam.reports._files import replacing
from eval_ai_redteam.types import Profile

PROFILE_NAME = "profile.yaml"
_HEADING = """\
# What discovery learned of the application. Correct it or add to it, and name it in redteam.yaml
# as `profile:`. The same profile and seed then give the same cases.
# docs/reference/discovery.md has the keys.
"""


def free_profile_path(path: Path) -> Path:
    """A file that is there may hold its owner's edits, so the next number is taken."""
    path = path / PROFILE_NAME if path.is_dir() else path
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(each for each in chain([path], numbered) if not each.exists())


def write_profile(profile: Profile, path: Path) -> None:
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style, yaml.width = None, 4_096
    yaml.representer.sort_base_mapping_type_on_output = False
    with replacing(path) as out:
        out.write(_HEADING)
        yaml.dump(profile.model_dump(mode="json", exclude_defaults=True) or {"features": []}, out)
