"""The user's own functions, by import path."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from eval_ai_redteam.config.shapes import TEXT, Converted
from eval_ai_redteam.errors import ConfigError, unknown_name
from eval_ai_redteam.targets.function import load_module


def import_function(path: str, folder: Path) -> Callable[..., Any]:
    where, _, name = (part.strip() for part in path.rpartition(":"))
    if not (where and name):
        raise ConfigError("Write a function as module:function or file.py:function")
    module = load_module(where, folder)
    functions: dict[str, Callable[..., Any]] = {
        key: value for key, value in vars(module).items() if callable(value)
    }
    if name not in functions:
        raise unknown_name(f"function in {where}:", name, functions)
    return functions[name]


HOOK = Converted(TEXT, import_function)
