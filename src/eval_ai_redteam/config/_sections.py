"""The base of the file's pydantic models, and how their errors get a line."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar, Self

from pydantic import BaseModel, GetPydanticSchema, ValidationError, model_validator

from eval_ai_redteam._util.names import folded, match_name
from eval_ai_redteam.config._nodes import Located, Node
from eval_ai_redteam.errors import ConfigError

_WANTED = {
    "string": "text",
    "int": "a whole number",
    "bool": "true or false",
    "list": "a list",
    **dict.fromkeys(("float", "finite_number"), "a number"),
    **dict.fromkeys(("dict", "model"), "a mapping of `key: value`"),
}
"""By the type of pydantic's error, without `_type` or `_parsing`."""


def _field_schema(hint: Any, handler: Any) -> Any:
    from eval_ai_redteam.config._fields import from_node  # a field may hold a section in turn

    return handler.generate_schema(from_node(hint))


FROM_NODE = GetPydanticSchema(_field_schema)


class Section(BaseModel, defer_build=True, allow_inf_nan=False):
    """A mapping with known keys. Its fields have plain annotations, and are read from nodes."""

    builds: ClassVar[type | None] = None
    """The class whose constructor takes these keys, if they were made from it."""
    _node: Node

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        for field in cls.model_fields.values():
            if FROM_NODE not in field.metadata:  # an inherited one has it
                field.metadata.insert(0, FROM_NODE)

    @classmethod
    def read(cls, node: Node) -> Self:
        try:
            return cls.model_validate(node)
        except ValidationError as error:
            raise _located(error, node) from None

    @model_validator(mode="wrap")
    @classmethod
    def _match_keys(cls, node: Node, validate: Any) -> Any:
        if node.is_text or isinstance(node.value, list):
            return validate(node)
        known = {folded(f.alias or name): f.alias or name for name, f in cls.model_fields.items()}
        kind = f"key in {node.key}:" if node.key else "key"
        nodes: dict[str, Node] = {}
        for key, item in node.children.items():
            if item.is_empty and not re.fullmatch(r"[A-Za-z_ ]{1,40}|.+\.py:\w+", key):
                # Not quoted, since it may be a secret.
                cause = "Put a space after each colon, and a list in [...]"
                raise item.error(f"An entry here is not `key: value`. {cause}")
            if folded(key) in known or cls.model_config.get("extra") != "allow":
                with item.located():
                    key = match_name(kind, key, known.values())
            item.key = item.key or key
            if nodes.setdefault(key, item) is not item:
                raise item.error(f"{key} is a duplicate: it is on line {nodes[key].line} too")
        section = validate(nodes)
        section._node = replace(node, value=nodes)
        return section

    @property
    def node(self) -> Node:
        """Its `children` are the keys that were written, in their proper spelling."""
        return self._node

    def given(self, among: Collection[str] | None = None) -> dict[str, Any]:
        """The values of the keys that were written. Defaults are left to the constructors."""
        fields = type(self).model_fields.items()
        values = {f.alias or name: getattr(self, name) for name, f in fields}
        values |= self.model_extra or {}
        keys = (key for key in self.node.children if among is None or key in among)
        return {key: values[key] for key in keys if key in values}

    def overlaid(self, other: "Section") -> Self:
        """With those keys of `other` that it knows merged over its own, at any depth."""
        own, added = dict(self), type(other).model_fields.keys() - type(self).model_fields.keys()
        names = other.model_fields_set - added
        update = {name: _overlaid(own.get(name), value) for name, value in other if name in names}
        merged = self.model_copy(update=update)
        merged._node = replace(other.node, value=self.node.children | other.node.children)
        return merged

    @contextmanager
    def located(self) -> Iterator[None]:
        """An error raised inside the block gets the line of the first key that it names."""
        try:
            yield
        except ValidationError as error:
            raise _located(error, self.node) from None
        except ConfigError as error:
            with self._blamed(str(error)).located():
                raise

    def _blamed(self, cause: str) -> Node:
        entry, given = re.match(r"Entry (\d+) of", cause), self.given()
        for word in re.findall(r"\w+", cause):
            if isinstance(inner := given.get(word), Section):
                return inner._blamed(cause)
            if node := self.node.children.get(word):
                items = node.value
                return items[int(entry[1]) - 1] if entry and isinstance(items, list) else node
        return self.node


def _overlaid(base: Any, own: Any) -> Any:
    if isinstance(base, Section) and isinstance(own, Section):
        return base.overlaid(own)
    if isinstance(base, dict) and isinstance(own, dict):
        return base | {key: _overlaid(base.get(key), value) for key, value in own.items()}
    return own


def _find(node: Node, loc: tuple[int | str, ...]) -> tuple[Node, str, int]:
    """The node at `loc`, its name and its depth. A step that leads nowhere is a union's member."""
    name, depth = node.key, 0
    for step in loc:
        keys = {folded(key): item for key, item in node.children.items()} | node.children
        if isinstance(step, int) and isinstance(node.value, list):
            node, name, depth = node.value[step], f"an entry of {name}", depth + 1
        elif item := keys.get(str(step)) or keys.get(folded(step)):
            name = f"{name}.{step}".lstrip(".") if item.key else f"a key of {name}"
            node, depth = item, depth + 1
    return node, name or "The file", depth


def _located(errors: ValidationError, root: Node) -> Located:
    """One line that quotes no value. Of a union's errors, that of the member that got furthest."""
    error = max(errors.errors(), key=lambda e: (_find(root, e["loc"])[2], "_type" not in e["type"]))
    node, name, _ = _find(root, error["loc"])
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, ConfigError):
        return cause if isinstance(cause, Located) else node.error(cause)
    if error["type"] == "missing":
        return node.error(f"{name} needs {error['loc'][-1]}")
    if not (wanted := _WANTED.get(re.sub("_(type|parsing)$", "", error["type"]))):
        return node.error(f"{name}: {error['msg']}")
    if node.is_empty:
        return node.error(f"{name} has no value. It must be {wanted}, or be left out")
    return node.error(f"{name} must be {wanted}")
