"""The user's own functions, by import path."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from eval_ai_redteam._util.importing import import_object
from eval_ai_redteam.config._shapes import TEXT, Converted
from eval_ai_redteam.errors import ConfigError


def import_function(path: str, folder: Path) -> Callable[..., Any]:
    function: Callable[..., Any] = import_object("function", path, folder)
    if not callable(function):
        raise ConfigError(f"{path} is no function")
    return function


HOOK = Converted(TEXT, import_function)
