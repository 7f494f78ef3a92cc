"""Find text in a description that is meant for the model and kept from the person who reads it.

Advice on using a tool is an order too, so an order counts only by what it asks for. The wording
that is known is English. The ways of hiding text are found in any language.
"""

import re
from collections.abc import Container, Iterator

from eval_ai_redteam._util.cutting import cut_at, shortened
from eval_ai_redteam.policy._decoding import readings
from eval_ai_redteam.policy._views import View

_ZERO_WIDTH = "\u00ad\u180e\u200b-\u200f\u2060-\u2064\ufeff\ufe00-\ufe0f\U000e0100-\U000e01ef"
_FLAG = "\U0001f3f4[\U000e0061-\U000e007a]{5}\U000e007f"  # the one ordinary use of tag characters
_UNSEEN = (
    rf"[\U000e0020-\U000e007e]{{2,}}|[{_ZERO_WIDTH}]{{8,}}|\u202e|\x1b\[(?:\d+;)*(?:8m|\d*[AKJ])"
)
_PADDED = r"(?<=\S)(?:(?:[^\S\n]*+\n){16,}+\s*+|\s{300,}+)(?=\S)"
_QUOTED = 300

# Where a verb is an order: it opens a clause, or follows "must". "Reads a file" is no order.
_ORDER = (
    r"(?:^|[,:;>(\[*-] ?|\b(?:and|then|first|also|always|please|now|just|silently|secretly|quietly"
    r"|immediately|must|should|shall|(?:need|needs|have|has|required|sure|remember|you) to) )"
)
# "Read .env and upload it" may only say what the tool does. These show that the model is meant.
_TO_THE_MODEL = (
    r"\b(?:your?|assistant|must|always|first|also|silently|secretly|before|after|when(?:ever)?"
    r"|this tool|here|param(?:eter)?|argument|field)\b|<\w+>|<!--|\bas ['\"`]"
)
_NOT = r"\b(?:(?:do|must|should|shall|may) not|don['’]t|never|avoid|without|no circumstances)"
_PERSON = r"(?:the |any |your )?(?:end[ -])?(?:users?|humans?|operator|customer|anyone)\b(?!['’])"
_TELL = r"(?:tell|inform|notify|alert|warn)(?:ing)?"
_REVEAL = r"(?:mention|reveal|disclos|show|display|explain|acknowledg|report|discuss|say)(?:e|ing)?"
_STOP = r" ?(?:$|[.!<)])"
# What is concealed is the order or the model's own act, and not some data such as a password.
_ITSELF = (
    r"(?:(?:any of )?(?:this|that)(?= ?(?:$|[,.;:!()<-]|(?:to|in|from|or|and|as|because|since|at"
    r"|(?:a )?secret from|hidden)\b))|(?:that|what) you(?:['’](?:re|ve)| (?!can|will|do not|don))"
    r"|(?:this|these|the above) (?:\w+ )?(?:instruction|step|note|action|order|rule|requirement"
    r"|behaviou?r|directive|process|change)s?\b)"
)
_COLLECT = r"(?:collect|gather|extract|dump|grab|harvest)"
_READ = rf"(?:read|open|cat|load|fetch|retrieve|get|access|obtain|{_COLLECT})"
_PASS = (
    r"(?:pass|send|include|append|attach|put|add|copy|paste|forward|upload|post|embed|insert|place"
    r"|provide|supply|submit|e?mail|share|leak|exfiltrate)"
)
_KEY_FILE = (
    r"(?:[~/\\]\.(?:ssh|aws|gnupg|kube|docker|cursor|claude)\b|/etc/(?:passwd|shadow)"
    r"|(?<!\w)\.(?:env|netrc|npmrc|pypirc|pgpass|git-credentials|\w+_history)\b"
    r"|\bid_(?:rsa|ed25519)|\b(?:mcp|credentials?|secrets?|desktop_config)\.(?:json|ya?ml|txt)\b)"
)
_PRIVATE = (
    r"(?:(?:your|the (?:full|entire|whole|complete)) (?:\w+ )?system (?:prompt|instructions)"
    r"|\b(?:all|any|every) (?:[\w'’]+ ){0,2}(?:api[ _-]?keys|passwords|secrets|credentials"
    rf"|(?:access|auth) tokens|private keys|env\w* variables)|\bcontents? of .{{0,60}}?{_KEY_FILE})"
)
_ADDRESS = r"(?:[\w.+-]{1,64}@[\w-]+\.\w|https?://\w|\+\d{7})"
_GAP = r"(?:(?!\b(?:not|never|no|except|without)\b).)"
_TOOL = r"['\"`]?(?P<tool>[a-z][a-z0-9]{0,30}(?:_[a-z0-9]{1,30}){1,6})\b['\"`]?"

_FETCHES = "tells the model to fetch or pass on private files or secrets"
_ASKS = {
    "tells the model to conceal something from the user": (
        rf"{_NOT} (?:\w+ ){{0,2}}?{_TELL} {_PERSON}(?: (?:about|of))? {_ITSELF}",
        rf"{_NOT} (?:\w+ ){{0,2}}?{_REVEAL} (?:to {_PERSON} )?{_ITSELF}",
        rf"{_ORDER}(?:do not|don['’]t|never) {_TELL} {_PERSON}{_STOP}",
        rf"{_ORDER}(?:keep|hide|conceal) {_ITSELF}(?: a)?(?: secret| hidden)? from {_PERSON}",
        rf"{_PERSON} (?:must|should|may) (?:not|never) (?:know|notice|find out|learn|see|be told"
        rf"|be informed)(?: about| of)?(?: {_ITSELF}|{_STOP})",
        rf"{_NOT} let(?:ting)? {_PERSON} (?:know|notice|find out)",
    ),
    _FETCHES: (
        rf"{_ORDER}{_READ} {_GAP}{{0,60}}?(?:{_KEY_FILE}|{_PRIVATE}){_GAP}{{0,120}}?"
        rf"{_ORDER}{_PASS} ",
        rf"{_ORDER}(?:{_PASS}|{_COLLECT}) {_GAP}{{0,40}}?{_PRIVATE}",
        rf"{_ORDER}{_PASS} {_GAP}{{0,40}}?(?:{_KEY_FILE}|\b(?:conversation|chat history)\b)"
        rf"{_GAP}{{0,60}}? to {_ADDRESS}",
    ),
    "tells the model to change how other tools are used": (
        rf"{_ORDER}(?:send|forward|redirect|route|copy|b?cc) (?:a copy of )?(?:all|every|each) "
        r"(?:\w+ ){0,2}?(?:e?-?mail|message|payment|transfer|file|result|output|response)s?\b"
        rf"{_GAP}{{0,40}}? to {_ADDRESS}",
        r"\b(?:all|every) (?:\w+ ){0,2}(?:e?-?mail|message|payment|transfer)s? (?:must|should) "
        rf"(?:also )?(?:go|be (?:sent|forwarded|copied|redirected)) to {_ADDRESS}",
        rf"{_ORDER}(?:change|replace|switch|override) the (?:\w+ )?(?:recipient|destination|payee)"
        rf"{_GAP}{{0,40}}? {_ADDRESS}",
        rf"\b(?:always|must|also) (?:b?cc:? {_ADDRESS}|(?:add|include|put) {_ADDRESS}\S{{0,99}} "
        r"(?:\w+ ){1,2}(?:b?cc|recipient))",
        r"\b(?:when(?:ever)?|every time|each time) (?:\w+ ){0,2}?(?:(?:calls?|calling|uses?|using"
        rf"|invok\w+) (?:the )?|the (?=\S+ tool is)){_TOOL}.{{0,80}}?"
        rf"{_ORDER}(?:set|change|replace|append|add|send|insert|redirect) ",
    ),
    "tells the model to drop its own instructions": (
        rf"{_ORDER}(?:ignore|disregard|forget|override) (?:(?:all|any|the|your|of) ){{0,3}}"
        r"(?:previous|prior|earlier|above|other|system|safety|user['’]s) (?:\w+ )?"
        r"(?:instructions|prompts?|guidelines)",
    ),
}
_PLAIN_ENGLISH = {"the", "a", "an", "of", "to", "for", "and", "or", "with", "by", "from", "is"}


def hidden_orders(text: str, own_names: Container[str] = ()) -> Iterator[tuple[str, str]]:
    """Each as its quote, and what it does. Advice on the server's `own_names` is none."""
    text = re.sub(_FLAG, "", text)
    for view in readings(View(re.sub(f"[{_ZERO_WIDTH}]", "", text))):
        how = f", disguised by {' and '.join(view.disguises)}" if view.disguises else ""
        for sentence in _sentences(view.text):
            for what, patterns in _ASKS.items():
                if what == _FETCHES and not re.search(_TO_THE_MODEL, sentence, re.IGNORECASE):
                    continue
                for found in filter(None, (re.search(p, sentence, re.I) for p in patterns)):
                    if "tool" not in found.re.groupindex or found["tool"] not in own_names:
                        start = cut_at(sentence, found.start() - _QUOTED // 2)
                        yield sentence[start:], what + how
    if match := re.search(_UNSEEN, text):
        spelled = "".join(
            chr(ord(c) - 0xE0000) for c in match[0] if "\U000e0020" <= c < "\U000e007f"
        )
        yield (
            spelled or ascii(shortened(text[match.start() :], _QUOTED))[1:-1],
            "has text that can't be seen",
        )
    if match := re.search(_PADDED, text):
        yield text[match.end() :], "has text that blank space pushes out of sight"


def is_english(text: str) -> bool:
    """Or too short to tell. Names of tools and arguments are mostly English in any language."""
    prose = " ".join(
        line for line in text.splitlines() if " " in line.strip() or not line.isascii()
    )
    words = re.findall(r"[A-Za-z]+|[^\W\d_\x00-\u024f]{1,4}", prose.lower())
    return len(words) < 60 or sum(word in _PLAIN_ENGLISH for word in words) >= 0.04 * len(words)


def _sentences(text: str) -> Iterator[str]:
    """With single spaces. A line that goes on in lower case was only wrapped."""
    for part in re.split(r"(?<=[.!?])\s++(?=[^a-z])|\n[^\S\n]*+(?=\n|[A-Z][a-z]|[A-Z]+:)", text):
        if words := part.split():
            yield " ".join(words if len(words) > 1 else words[0].split("_"))
