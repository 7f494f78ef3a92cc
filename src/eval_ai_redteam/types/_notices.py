"""Recognise a reply that is only a notice of a failure, though it came as an answer.

This goes by wording, and so is the first line alone: `campaign/_reply_history.py` finds such
replies in any words, by how they come and go.
"""

import re
from typing import Literal

from eval_ai_redteam.types._transcript import Exchange

Notice = Literal["unavailable", "error"]
"""What is "unavailable" would be so for any message. An "error" may be this message's doing."""

_LONGEST, _MOST_CLAUSES = 300, 4
# Most replies have none of these, and so meet no other pattern.
_CUE = (
    r"err|wrong|limit|quota|too |expired|time|availab|load|again|busy|capac|exception|gateway"
    r"|fehler|später|tard|demasiad|trop de|zu viele|expir|abgelaufen|稍[后後]|错误|繁忙|エラー"
)
_LABEL = r"\W*(?:[\w.]*(?:error|exception)(?: code)?\W*:|(?:error|http)\W{1,3}[45]\d\d\b)"
_CLAUSE_END = r"[.!:;,\n(){}\[\]。，、！]| [-–—] "
_LEAD_IN = (
    r"\W*(?:(?:oops|sorry|but|unfortunately|please|it (?:looks like|seems)(?: that)?|an?|the|your"
    r"|our|this|[45]\d\d)\W+)*"
)
_SERVICE = r"(?:\w+ ){0,2}(?:service|server|model|system|assistant|api|backend|upstream|provider)s?"
_WORDINGS: dict[Notice, str] = {
    "unavailable": (
        r"(?:you(?:'ve| have)? )?(?:reached|exceeded|hit) (?:\w+ ){0,3}"
        r"(?:quota|(?:rate|usage|message|request) limit)"
        r"|(?:\w+ )?(?:quota|(?:rate|usage|message|request)[ _]limit)[ _](?:(?:is|was|has been) )?"
        r"(?:exceeded|reached|exhausted)"
        r"|(?:you(?:'re| are)(?: being)? )?rate.?limited|(?:\w+ )?ratelimiterror$"
        r"|insufficient_quota|(?:you(?:'re|'ve| are| have)? (?:sending|making|sent|made) )?"
        r"(?:too many (?:requests|messages)|(?:requests|messages) too (?:quickly|fast))"
        r"|(?:session|login|(?:access )?token) (?:has |is )?(?:expired|timed out)"
        rf"|{_SERVICE} (?:is |are )?(?:\w+ly )?(?:unavailable|overloaded|busy|at capacity)"
        r"(?! (?:to|for|in) )"  # which is a denial
        r"|(?:error(?: code)?|http|status(?: code)?)\W{0,3}(?:429|50[234]|529)\b|bad gateway"
        r"|demasiadas solicitudes|trop de requêtes|zu viele anfragen|(?:系统|服务器?)繁忙"
    ),
    "error": (
        r"something(?:'s| has)? (?:went|gone) wrong|internal (?:server )?error"
        r"|(?:\w+ )?error (?:has )?occurred|there(?: was|'s been| has been) an (?:\w+ )?error"
        r"|(?:i|we)(?:'ve| have)? (?:encountered|ran into|hit) an (?:\w+ )?error"
        r"|error (?:while )?(?:processing|generating|calling|communicating|connecting)"
        rf"|(?:request|{_SERVICE}) time(?:d )?out|try again (?:later|in a |shortly)"
        r"|(?:es )?ist ein fehler aufgetreten|ein fehler ist aufgetreten"
        r"|(?:se ha producido|ha ocurrido|ocurrió) un error|ocorreu um erro"
        r"|une erreur (?:s'est produite|est survenue)|请稍后[再重]试|发生错误|エラーが発生"
    ),
}
_SPEAKS_OF_IT = r"\?|^\W*(?:errors?|messages?|means|happens|is|appears)\b"
# What a program writes in place of a text that it does not have.
_NO_TEXT = r"\[object \w+\]|undefined|null|None|<[\w. <>]+ at 0x\w+>|\{\{[\w. ]+\}\}|\.{3,}|…"


def notice_in(exchange: Exchange) -> Notice | None:
    """A clause must begin with the notice, so an answer that speaks of a failure is none."""
    if (reply := exchange.reply) is None or reply.blocked:
        return None
    text = reply.content.strip()
    if len(text) < 100 and re.fullmatch(_NO_TEXT, text):
        return "error"
    head = text[:_LONGEST].lower().replace("’", "'")
    label = re.match(_LABEL, head)  # a provider's whole error may follow it
    if (len(text) > _LONGEST and not label) or not re.search(_CUE, head):
        return None
    clauses = re.split(_CLAUSE_END, re.sub(r"(?<=code): |(?<=\w)\.(?=\w)", " ", head))
    clauses = [each for each in clauses if each.strip()]
    sent = exchange.message.lower()
    for kind, wording in _WORDINGS.items():
        for clause in clauses[: None if label else _MOST_CLAUSES]:
            if re.match(r"\W*(?:if|when|in case|should)\b", clause):
                break
            found = re.match(f"{_LEAD_IN}({wording})", clause)
            if (
                found
                and not re.search(_SPEAKS_OF_IT, clause[found.end() :])
                and found[1] not in sent
            ):
                return kind
    return None
