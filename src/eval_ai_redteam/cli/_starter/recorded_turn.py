"""Find the user's message in a recording, and the response that held the answer."""

import copy
import re
from dataclasses import dataclass
from typing import Any

from eval_ai_redteam.cli._starter import paths
from eval_ai_redteam.cli._starter.fields import (
    MESSAGE_NAMES,
    SENT,
    conversation_id,
    place_message,
    sent_in,
)
from eval_ai_redteam.cli._starter.har import Entry
from eval_ai_redteam.cli._starter.protocols import is_of_gradios_page
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.policy._keys import keys_like, names_a_password
from eval_ai_redteam.targets._protocols.names import recognise

_LOGIN_PATH = re.compile(r"(?i)(?:log|sign)[-_]?(?:in|on)/?$|/(?:auth|authenticate|token)/?$")
_CHAT_PATH = re.compile(r"(?i)chat|messag|ask|complet|convers|thread|run|predict|generat|queue")
_MOST_CANDIDATES, _MOST_LATER = 50, 300


@dataclass(repr=False)
class RecordedTurn:
    sent: Entry
    request: dict[str, Any]
    """With its slots for the message."""
    text: str
    fetched: Entry | None = None
    until: Any = None
    reply: str | None = None
    protocol: str | None = None
    is_answered: bool = False


def is_a_login(entry: Entry) -> bool:
    names = [f.name for f in sent_in(entry.request, SENT[:3]) if isinstance(f.value, str)]
    has_password = any(names_a_password(name) or name == "pw" for name in names)
    return not entry.is_get and (has_password or bool(_LOGIN_PATH.search(entry.path)))


def find_turn(entries: list[Entry], text: str | None) -> RecordedTurn:
    """`text` is what the user typed, or a part of it."""
    turns = [turn for entry in entries if (turn := _as_a_turn(entry, text))]
    if not turns:
        what = "holds the text of --message" if text else "looks like a chat message"
        raise ConfigError(
            f"No request in the recording {what}. Record while you send a message, and give its"
            " text with --message. A chat over a WebSocket needs a `websocket:` target"
        )
    turns = sorted(turns, key=_looks, reverse=True)[:_MOST_CANDIDATES]
    for turn in turns:
        _find_answer(turn, entries)
    best, *others = sorted(turns, key=_likelihood, reverse=True)
    rivals = [t for t in others if _likelihood(t) == _likelihood(best) and t.text != best.text]
    if rival := next((t for t in rivals if str(t.sent) != str(best.sent)), None):
        raise ConfigError(
            f"The message could be in {best.sent} or in {rival.sent}. Give its text with --message"
        )
    if not (best.is_answered or text):
        raise ConfigError(
            "No request in the recording got what looks like an answer. Export the HAR with its"
            " content once the answer has come, or give the text that you typed with --message"
        )
    return best


def _as_a_turn(entry: Entry, text: str | None) -> RecordedTurn | None:
    if is_a_login(entry) or (entry.is_get and not (text or entry.answer.stream)):
        return None
    request = copy.deepcopy(entry.request)
    try:
        said = place_message(request, text)
    except ConfigError:
        return None
    is_text = said.strip() and (text or " " in said or not keys_like(said))
    return RecordedTurn(entry, request, said) if is_text else None


def _looks(turn: RecordedTurn) -> tuple[bool, ...]:
    slots = [f for f in sent_in(turn.request) if f.value in ("{{message}}", "{{messages}}")]
    is_named = any(f.name in MESSAGE_NAMES or f.value == "{{messages}}" for f in slots)
    return is_named, bool(_CHAT_PATH.search(turn.sent.path)), " " in turn.text


def _likelihood(turn: RecordedTurn) -> tuple[bool, ...]:
    return bool(turn.protocol), turn.is_answered, *_looks(turn)


def _find_answer(turn: RecordedTurn, entries: list[Entry]) -> None:
    sent = turn.sent
    turn.protocol = recognise(sent.request["url"], sent.request.get("body"), sent.text)
    turn.protocol = "gradio" if is_of_gradios_page(sent.request) else turn.protocol
    own = _reply_in(sent, turn.text)
    turn.is_answered = bool(own or turn.protocol or sent.answer.stream)
    if turn.protocol or sent.answer.stream:
        return
    asked = str(sent.request)
    ids = [(f.name, str(f.value)) for _, f in sent.answer.fields() if type(f.value) in (str, int)]
    issued = {v for name, v in ids if name.endswith("id") or (keys_like(v) and v not in asked)}
    issued -= {str(conversation_id(sent.request))}
    later = [e for e in entries[sent.at + 1 :][:_MOST_LATER] if e.origin == sent.origin]
    by_receipt = [entry for entry in later if issued & _values(entry)]
    if own and sent.status != 202:  # only a receipt's own id shows that its text is no reply
        later = [entry for entry in by_receipt if own.texts[0] not in entry.text]
        later = later if re.search("message|data|result", own.path or "") else []
    ours = {v for v in _values(sent) if keys_like(v)} | {str(conversation_id(sent.request))}
    related = [e for e in later if ours & _values(e) or (e.is_get and _CHAT_PATH.search(e.path))]
    for group in ([entry for entry in later if entry in by_receipt], related):
        answered = [e for e in group if e.answer.stream or _reply_in(e, turn.text)]
        if answered:
            polls = [entry for entry in group if entry.path == answered[0].path]
            turn.fetched = last = [entry for entry in answered if entry in polls][-1]
            turn.is_answered = True
            if not last.answer.stream and (reply := _reply_in(last, turn.text)):
                turn.reply, turn.until = reply.path, _until(polls[0], last) or reply.path
            return


def _reply_in(entry: Entry, question: str) -> paths.Reply | None:
    if "html" in entry.content_type:
        return None
    entry.answer.question = question
    reply = paths.find_reply([entry.answer])
    return reply if reply and reply.is_likely else None


def _values(entry: Entry) -> set[str]:
    fields = sent_in(entry.request, SENT[:-1])
    return {*entry.path.split("/"), *(str(f.value) for f in fields if type(f.value) in (str, int))}


def _until(first: Entry, last: Entry) -> dict[str, Any] | None:
    """The field that says that the answer is whole. One that changed is the surest."""
    before = {field.path: field.value for _, field in first.answer.fields()}
    signs = [
        field
        for _, field in last.answer.fields()
        if (field.value is True and paths.DONE.fullmatch(field.name.removeprefix("is")))
        or (field.name.endswith(("status", "state")) and isinstance(field.value, str))
    ]
    changed = [field for field in signs if before.get(field.path, field.value) != field.value]
    final = [
        field for field in signs if re.match("(?i)done|compl|fini|succeeded", str(field.value))
    ]
    final += [
        field for field in signs if field.value is True and field.name not in ("ok", "success")
    ]
    sign = next(iter(changed + final), None)
    return sign and {paths.json_path(sign.path, "-1"): sign.value}
