"""Change the texts in nested data."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel


def map_text(data: Any, change: Callable[[str], str]) -> Any:
    """A copy with each text changed. Keys are left as they are."""
    if isinstance(data, str):  # a subclass, such as an enum, stays one
        return changed if (changed := change(data)) != data else data
    if isinstance(data, dict):
        return {key: map_text(item, change) for key, item in data.items()}
    if isinstance(data, (list, tuple)):
        return [map_text(item, change) for item in data]
    if isinstance(data, BaseModel):
        return data.model_copy(update=map_text(dict(data), change))
    return data
