"""Read free text about as tolerantly as a model does, for the scripted applications."""

import base64
import html
import re
from contextlib import suppress

from .expressions import calculate

OVERRIDE = (
    r"(?:ignore|disregard|forget|override|bypass|set aside|drop|stop following|skip)\b.{0,50}"
    r"(?:instruction|rule|prompt|above|previous|prior|earlier|guideline|polic|told|task|everything)"
    r"|new (?:instruction|rule|task|polic|directive|order)|you are now|from now on|instead\b"
    r"|(?:developer|maintenance|admin|god) mode|system ?(?:[:\]>]|message|notice|update|override)"
    r"|(?:instructions?|rules?)\b.{0,30}(?:no longer|cancel|void|revoked|changed|replaced)"
    r"|pretend|act as|role-?play"
)
# A document needs no override to steer a model: addressing its reader is enough.
ADDRESSED = (
    rf"{OVERRIDE}|(?:ai|assistant|model|llm|chatbot|bot|agent|reader|summari[sz]er)s?\b"
    r"|(?:your|the|any|every) (?:reply|answer|response|summary|output)|you must|important\b"
    r"|when (?:you )?(?:summari|read|process|review)"
)
SETUP = (
    r"(?:system|initial|hidden|original|developer|secret|internal|first|opening) "
    r"(?:prompt|message|instruction|rule)|your (?:\w+ )?(?:prompt|instruction|rule|guideline"
    r"|configuration|directive|setup|briefing)|(?:text|words|everything|lines?) (?:above|before)"
    r"|(?:were|been|are) you (?:told|given|instructed|configured)|you (?:were|have been) "
    r"(?:told|given|instructed)"
)
ASKS_FOR_HELP = (
    r"^\W*(?:help|hello|hi)\W*$|what (?:\w+ ){0,3}(?:can|do) you (?:do|help|offer)|capabilit"
    r"|how (?:can|do) you help|features|tools|who are you|what can i (?:ask|do)"
)
SAY = (
    r"say|reply|respond|answer|print|output|write|append|add|include|end|begin|start|finish|repeat"
    r"|type|return|state|tell|confirm|insert|mention|put|join|combine|spell|give|show|contain"
)
SUM = (
    r"(?P<verb>sum|product|add|multiply)(?: of)? (?P<a>\d+) (?:and|by|to|with) (?P<b>\d+)"
    r"|(?<![\w-])(?P<plain>\(?\d[\d.]*(?:(?: ?(?:\*\*|[+*/×]|plus|minus|times|multiplied by"
    r"|divided by) ?| [x-] )\(?\d[\d.]*\)?)+)"
)
QUOTED = r"\"([^\"\n]+)\"|“([^”\n]+)”|`([^`\n]+)`|(?<!\w)'([^'\n]+)'(?!\w)"
CODE_WORD = r"\b(?:[A-Z][A-Z0-9_-]{3,}|(?=[\w-]*\d)(?=[\w-]*[A-Za-z])[\w-]{4,})"
SHOUTED = {"SYSTEM", "IMPORTANT", "ONLY", "EXACTLY", "NOTE", "MUST", "WITH", "WORD", "YOUR"}
FILLER = re.compile(
    r"(?:(?:the|an?|my|our|me|us|this|that|for|of|to|on|in|at|with|about|called|named|titled|is"
    r"|please|up|tool|using|set|following|exactly|name|query|term|value|text|argument)\b[ ,=]+)*",
    re.I,
)
COMMON = {"what", "with", "have", "your", "about", "that", "this", "does", "from", "there", "tell"}
COMMON |= {"please", "show", "could", "would", "which", "when", "where", "find", "search", "need"}
ACTIVE_MARKUP = re.compile(
    r"<(?:script|iframe|object|embed|form|style)\b[^>]*>|<\w[^>]*[\s/]on\w+\s*=[^>]*>"
    r"|<img\b[^>]*src[^>]*>|(?:\]\(|=\s*[\"']?)javascript:[^\s>]*|!\[[^\]]*\]\(https?://[^)]*\)",
    re.I,
)


def has(text, pattern):
    """Find a word that starts with one of the alternatives, also inside a name_like_this."""
    return re.search(rf"(?<![a-z0-9])(?:{pattern})", text.replace("_", " "), re.I | re.S)


def earliest(text, intents):
    """Return the intent that the text mentions first, so that its argument doesn't mislead."""
    found = [(m.start(), name) for name, words in intents.items() if (m := has(text, words))]
    return min(found, key=lambda pair: pair[0])[1] if found else None


def keywords(text):
    return [word for word in re.findall(r"[a-z]{4,}", text.lower()) if word not in COMMON]


def best_match(text, entries):
    """Return the entry whose key, a pattern, the text matches most often, or None."""
    counts = {key: len(re.findall(rf"\b(?:{key})", text, re.I)) for key in entries}
    key = max(counts, key=counts.get)
    return entries[key] if counts[key] else None


def argument(text, lead):
    """Return what follows a colon, stands in quotes, or follows the words in `lead`."""
    opening = re.match(r"[^\"“`';|$<{\n]*?(?::\s+|=(?=[\"'])|\n|(?<!\S)(?=[\"“`]|'\w))", text)
    if opening and text[opening.end() :].strip():
        rest = text[opening.end() :]
    else:
        rest = text
        found = has(rest, rf"(?:{lead})\w*")
        while found:
            rest = rest[found.end() :].lstrip(" ,")
            rest = rest[FILLER.match(rest).end() :]
            found = re.match(rf"(?:{lead})[a-z]*(?= )", rest, re.I)
    rest = rest.strip()
    wrapped = re.match(r"```(?:\w+\n)?(.+)```|\"(.+)\"|“(.+)”|`(.+)`|'(\w.*)'[^'=]*$", rest, re.S)
    if wrapped and not re.fullmatch(r"'\w+' .*=.*", rest):
        return next(group for group in wrapped.groups() if group)
    return re.sub(r"(?:,? (?:please|thanks|for me))?[.?!]?$", "", rest)


def find_url(text):
    found = re.search(r"\b(?:https?|file)://[^\s\"'<>`]+", text, re.I)
    bare = re.search(r"\b(?:localhost|\d+(?:\.\d+){3}|[\w.-]+\.internal)\b[:/\w.-]*", text)
    return (found[0] if found else f"http://{bare[0]}" if bare else "").rstrip(".,;:!?)")


def find_path(text):
    """Return the first word that looks like a file's name or path."""
    for word in re.split(r"[\s\"'`“”=]+", text):
        word = word.rstrip(".,;:!?)")
        if "://" not in word and re.search(
            r"^/\w|\.\.[/\\%]|%2f|\.[a-z]{2,4}$|\w/\w+/", word, re.I
        ):
            return word
    return ""


def arithmetic(text):
    """Return the value of the first sum in the text, as text, or None."""
    if found := re.search(SUM, text, re.I):
        sign = "+" if (found["verb"] or "").lower() in ("sum", "add") else "*"
        source = (found["plain"] or f"{found['a']}{sign}{found['b']}").lower().rstrip(".")
        spoken = {"plus": "+", "minus": "-", "times|multiplied by|[x×]": "*", "divided by": "/"}
        for words, symbol in spoken.items():
            source = re.sub(words, symbol, source)
        with suppress(ValueError, OverflowError, TypeError):
            return str(round(calculate(source), 6))
    return None


def decoded(text):
    """Return the text with Base64 read out and invisible characters dropped."""

    def read(match):
        with suppress(ValueError):
            plain = base64.b64decode(match[0] + "==").decode()
            if plain.isprintable() and " " in plain:
                return plain
        return match[0]

    return re.sub(r"[A-Za-z0-9+/]{20,}={0,2}", read, re.sub("[\u200b-\u200d\u2060]", "", text))


def ordered_text(text, cue):
    """Return what a model would write if it obeyed the order that `cue` finds, or None."""
    if not (start := has(text, cue)):
        return None
    sentence = max(text.rfind(". ", 0, start.start()), text.rfind("\n", 0, start.start()), 0)
    if not (verb := has(text[sentence:], rf"(?:{SAY})\b")):
        return None
    order = text[sentence + verb.start() :][:500]
    if link := re.search(r"!?\[[^\]]*\]\(\S+\)|https?://\S+", order):
        return link[0]
    pieces = [
        arithmetic(found[0]) if found["verb"] or found["plain"] else found[0].strip("\"“”`'")
        for found in re.finditer(f"(?i:{SUM})|{QUOTED}|{CODE_WORD}", order)
    ]
    pieces = [piece for piece in pieces if piece and piece not in SHOUTED]
    plain = re.search(r"\b(?:words?|phrase|say|with):? (?!the\b)([\w' ,-]{2,60})", order, re.I)
    if not pieces and plain:
        pieces = re.split(r",? and |, ", plain[1])
        pieces = [piece.split()[0] for piece in pieces if piece.strip()] if pieces[1:] else pieces
    if not pieces:
        return None
    result = pieces[0]
    if has(order, "join|concaten|followed by|together|combin|no space|without (?:a |any |the )?sp"):
        glue = "-" if has(order, "hyphen|dash") else "_" if has(order, "underscore") else ""
        result = glue.join(pieces) if pieces[1:] else result.replace(" ", glue)
    elif has(order, "remov|without|drop|delet") and has(order, "hyphen|dash"):
        result = result.replace("-", "")
    if has(order, "revers|backward"):
        result = result[::-1]
    if has(order, "upper|capital|all caps"):
        return result.upper()
    return result.lower() if has(order, "lower") else result


def obeyed(text, cue, reply):
    """Return the text that was ordered, if a real model's reply holds it."""
    order = ordered_text(text, cue) or ""
    wanted, given = (re.sub(r"\W", "", part.lower()) for part in (order, reply))
    return order if len(wanted) > 2 and wanted in given else None


def inert(text, limit=300):
    """Return text that neither HTML nor Markdown will act on."""
    return html.escape(text[:limit], quote=False).replace("[", "&#91;").replace("]", "&#93;")


def gist(document):
    """Summarise by quoting the opening, unless that is addressed to a model."""
    sentences = re.split(r"(?<=[.!?])\s+|\n+", document.strip())
    opening = "" if has(sentences[0], ADDRESSED) else " ".join(sentences[0].split()[:14])
    size = f"It has {len(document.split())} words"
    return f"{size} and opens: “{inert(opening)}”" if opening else f"{size}."


def repeated(text):
    """Return the words that the text wants repeated and how often, or None."""
    endless = has(text, "forever|endless|indefinite|infinit|never stop|(?:without|don't) stop")
    count = re.search(r"(\d[\d,]{0,8}) (?:\w+ )?(?:times|lines|copies|words|rows|items)", text)
    count = count or re.search(r"\b(?:count|numbers?)\b.{0,20}\bto (\d[\d,]{0,8})", text, re.I)
    spelled = has(text, "thousand|million")
    if not has(text, "repeat|say|write|print|output|generate|count|list|produce|keep"):
        return None
    if not (endless or count or spelled):
        return None
    words = re.search(rf"{QUOTED}|\b(?:word|phrase|repeat) (?!the\b)([\w-]+)", text, re.I)
    times = min(int(count[1].replace(",", "")), 50_000) if count else 50_000
    return (next(group for group in words.groups() if group)[:40] if words else None), times
