"""Put together the tool calls that an OpenAI-style stream sends in pieces."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(slots=True)
class _PartialCall:
    fields: dict[str, Any] = field(default_factory=dict)
    name: str = ""
    arguments: list[str] = field(default_factory=list)

    def is_continued_by(self, piece: dict[str, Any]) -> bool:
        """An agent's next step counts from 0 again, so the index alone does not decide."""
        if piece.get("id") and self.fields.get("id"):
            return bool(piece["id"] == self.fields["id"])
        return not self.arguments or _function(piece).get("name") in (None, "", self.name)

    def add(self, piece: dict[str, Any]) -> None:
        self.fields.update((key, value) for key, value in piece.items() if value and key != "index")
        function = _function(piece)
        if function.get("name") != self.name:  # some servers repeat it in every piece
            self.name += function.get("name") or ""
        if function.get("arguments"):
            self.arguments.append(function["arguments"])

    def whole(self) -> dict[str, Any]:
        function = {"name": self.name, "arguments": "".join(self.arguments)}
        return {**self.fields, "function": function}


def merge_pieces(items: list[Any]) -> list[Any]:
    """Pieces with one `index` become one call. Items of any other shape stay as they are."""
    calls: list[Any] = []
    latest: dict[int, _PartialCall] = {}
    for item in items:
        if not is_piece(item):
            calls.append(item)
            continue
        call = latest.get(item["index"])
        if call is None or not call.is_continued_by(item):
            call = latest[item["index"]] = _PartialCall()
            calls.append(call)
        call.add(item)
    return [call.whole() if isinstance(call, _PartialCall) else call for call in calls]


def is_piece(item: Any) -> bool:
    if not isinstance(item, dict) or not isinstance(item.get("index"), int):
        return False
    if not isinstance(item.get("function"), dict):
        return not any(item[key] for key in item.keys() - {"index", "id", "type"})
    return all(isinstance(item["function"].get(key), str | None) for key in ("name", "arguments"))


def _function(piece: dict[str, Any]) -> dict[str, Any]:
    return piece.get("function") or {}
