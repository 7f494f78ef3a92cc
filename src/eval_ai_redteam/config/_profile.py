"""Read a profile that discovery wrote, and that its owner may have edited."""

from pathlib import Path

from eval_ai_redteam._user_files.text import read_text
from eval_ai_redteam.config._classes import build
from eval_ai_redteam.config._nodes import Source
from eval_ai_redteam.config._parsing import MOST_BYTES, parse
from eval_ai_redteam.types import Profile


def read_profile(path: Path) -> Profile:
    # It holds the application's words, which must not be able to name an environment variable.
    source = Source(path, has_variables=False)
    profile: Profile = build(Profile, parse(source, read_text(path, MOST_BYTES)))
    return profile
