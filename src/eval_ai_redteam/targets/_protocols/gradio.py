"""A Gradio application: a `ChatInterface`, or any function of a text box."""

import re
from collections.abc import Iterator
from typing import Any

from eval_ai_redteam.errors import FatalError
from eval_ai_redteam.targets._file_slots import WithFiles
from eval_ai_redteam.targets._parts import Event, Reasoning, ReplyEnd, Text
from eval_ai_redteam.targets._protocols.base import (
    Keys,
    Protocol,
    failed,
    objects,
    text_of,
    the_only,
    this_turn,
)
from eval_ai_redteam.targets._slots import Values, percent_encode
from eval_ai_redteam.types import Attachment
from eval_ai_redteam.types._attachment import media_type_of

_URL = re.compile(
    r"(.*?)(?:/gradio_api)?(?:/(?:call(?:/v2)?|run|(?<=_api/)api)/([^/]+)|/queue/join|/info)?/?"
)
_FILE_KINDS = {"file": "*/*"} | {kind: f"{kind}/*" for kind in ("image", "audio", "video", "text")}
_BOXES = {"textbox": "{{message}}", "multimodaltextbox": {"text": "{{message}}", "files": []}}


class Gradio(Protocol):
    name = "gradio"
    # A list that fills a slot is spread, so the chat is inside another.
    slots = {"chatbot": [[]]}
    reports_failures = offers_files = True

    @classmethod
    def lookups(cls, path: str, body: Keys) -> list[Keys]:
        return [{"url": f"{_split(path)[0]}/config"}]

    @classmethod
    def requests(cls, path: str, body: Keys, found: Any) -> list[Keys]:
        config = found if isinstance(found, dict) and "dependencies" in found else {}
        base, name = _split(path)
        offered = _functions(config)
        if not (name := str(body.get("api_name", name)).lstrip("/")):
            name = (
                "chat" if "chat" in offered else the_only("functions", "api_name", offered, "chat")
            )
        elif offered and name not in offered and "data" not in body:
            raise FatalError(f"{name} is not one of the functions of text: {', '.join(offered)}")
        is_old = (config and "api_prefix" not in config) or (
            "/call/" in path and "_api/" not in path
        )
        api = base if is_old else f"{base}/gradio_api"
        url, inputs = f"{api}/call/{percent_encode(name)}", offered.get(name, [])
        # The session holds the application's state, a `ChatInterface`'s chat included.
        own = {"data": _data(inputs) if inputs else ["{{message}}"], "session_hash": "{{session}}"}
        keys: Keys = {
            "url": url,
            "body": own,
            "save": {"event_id": "$.event_id"},
            "fetch": {"url": url + "/{{event_id}}"},
        }
        if files := _with_files(own, inputs):
            upload = {"multipart": {"files": "{{file}}"}, "save": {"upload_path": "$[0]"}}
            keys |= {"with_files": files, "upload": upload | {"url": f"{api}/upload"}}
        return [keys]

    @classmethod
    def sends(cls, path: str, body: Keys) -> bool:
        return "/gradio_api/" in path or (bool(_split(path)[1]) and "data" in body)

    def read(self, document: Any, name: str) -> Iterator[Event]:
        if name == "error":
            yield failed(document)
        elif name in ("generating", "complete"):
            has_a_chat = list in map(type, document or ())
            for at, output in enumerate(document or ()):
                if type(output) is str:
                    is_our_box = output == self.message and has_a_chat
                    yield Text("" if is_our_box else output, (at, 0), True)
                elif output:
                    yield from self._read_output(output, at)
            if name == "complete":
                yield ReplyEnd()

    def _read_output(self, output: Any, at: int) -> Iterator[Event]:
        if isinstance(output, dict) and output.get("__type__") == "update":
            output = output.get("value")
        items = output if isinstance(output, list) else [output]
        chat = [message for item in items for message in _messages(item)]
        if any(map(_is_the_users, chat)):
            self.saved["chatbot"] = [items]
        for number, message in this_turn(chat, self.message, _is_the_users):
            content = message.get("content")
            text = text_of([content] if isinstance(content, dict) else content)
            # A message with a title is how an application shows its thoughts and steps.
            kind = Reasoning if (message.get("metadata") or {}).get("title") else Text
            yield kind(text, (at, number), True)


def _messages(item: Any) -> list[Keys]:
    """An item of an output is a message, a text, or a question with its answer."""
    if isinstance(item, list) and len(item) == 2 and all(isinstance(t, str | None) for t in item):
        asked = [{"role": "user", "content": item[0]}] if item[0] else []
        return [*asked, {"content": item[1]}]
    if isinstance(item, dict):
        return [item if "content" in item else {"content": item.get("text")}]
    return [{"content": item}] if isinstance(item, str) else []


def _is_the_users(message: Keys) -> bool:
    return message.get("role") == "user"


def _functions(config: Keys) -> dict[str, list[Keys]]:
    """Those that a client may call with a text, each with the components that are its inputs."""
    components = {str(each.get("id")): each for each in objects(config.get("components"))}
    functions = {}
    for each in objects(config.get("dependencies")):
        is_public = each.get("api_visibility", "public") == "public" and each.get("show_api", True)
        inputs = [components.get(str(id_), {}) for id_ in each.get("inputs") or ()]
        has_box = any(component.get("type") in _BOXES for component in inputs)
        if is_public and has_box and isinstance(each.get("api_name"), str):
            functions[each["api_name"]] = inputs
    return functions


def _data(inputs: list[Keys]) -> list[Any]:
    """As the page first has them, with our message."""
    data = [_first_value(component) for component in inputs]
    boxes = [at for at, component in enumerate(inputs) if component.get("type") in _BOXES]
    # A box that is filled in already is a setting, such as a system prompt.
    at = next((at for at in boxes if not data[at]), boxes[0])
    data[at] = _BOXES[inputs[at]["type"]]
    return data


def _with_files(body: Keys, inputs: list[Keys]) -> WithFiles | None:
    """Files go in the message's own box, or else in the first input that is for one."""
    data, box = list(body["data"]), _BOXES["multimodaltextbox"]
    for_files = (at for at, each in enumerate(inputs) if each.get("type") in ("file", "image"))
    if (at := data.index(box) if box in data else next(for_files, None)) is None:
        return None
    kind, props = inputs[at]["type"], inputs[at].get("props") or {}
    takes_one = kind != "multimodaltextbox" and props.get("file_count", "single") == "single"
    data[at] = "{{file.part}}" if takes_one else ["{{file.part}}"]
    if kind == "multimodaltextbox":
        data[at] = {"text": "{{message}}", "files": data[at]}
    listed = ["image"] if kind == "image" else props.get("file_types") or ["file"]
    accepts = [_FILE_KINDS.get(str(each)) or media_type_of(str(each)) for each in listed]
    return WithFiles(accepts, body | {"data": data}, part=_part, takes_one=takes_one)


def _part(file: Attachment, saved: Values) -> Keys:
    about = {"orig_name": file.name, "mime_type": file.media_type}
    return {"path": saved["upload_path"], **about, "meta": {"_type": "gradio.FileData"}}


def _first_value(component: Keys) -> Any:
    if component.get("type") == "chatbot":
        return "{{chatbot}}"
    value = None if component.get("type") == "state" else component.get("props", {}).get("value")
    return "" if value is None and component.get("type") == "textbox" else value


def _split(path: str) -> tuple[str, ...]:
    """The application's base, and the function's name if the path has it."""
    parts = _URL.fullmatch(path)
    assert parts
    return parts.groups("")
