"""Tell a cookie that may carry a chat from those of balancers, CDNs, forms and analytics."""

import re
from collections.abc import Collection, Iterable
from http.cookies import Morsel

from eval_ai_redteam.policy._values import is_guessable

_OF_A_CHAT = re.compile(r"sess|sid|chat|conv|thread|dialog|history")
_OF_SOMETHING_ELSE = re.compile(
    r"[cx]srf|antiforgery|verification|nonce|consent|optanon|affinity|sticky|route|balanc|backend"
    r"|upstream|ingress|server_?id|(?:^|[_.-])[aeng]?(?:lb|srv|cdn)(?![a-z])|analytic|track|visit"
    r"|anonymous|(?:trace|request|device)[_-]?id|^(?:aws|gclb|gcilb|bigip|nsc_|ts01|cf_|ak_|aka"
    r"|bm_|incap_|nlbi_|datadome|ai_|ajs_|amp_|amcv|mp_|ph_|s_[a-z]{2,3}$|hubspot|intercom|utm|dt[a-z]+$"
    r"|optimizely|aslbsa)"
    r"|^_(?!.*(?<!hj)session$)"  # scripts and CDNs start with _, as does Rails's _shop_session
)
_MOST_VALUES = 1_000


class ChatCookies:
    """One target's view of the cookies in all of its conversations."""

    def __init__(self, declared: Collection[str]) -> None:
        """The `declared` ones are those that the user saves."""
        self._declared = declared
        self._first_holder: dict[tuple[str, str], str] = {}
        self._shared_values: set[tuple[str, str]] = set()
        self._shared_names: set[str] = set()

    def note(self, conversation: str, cookies: Iterable[Morsel[str]]) -> None:
        for cookie in cookies:
            pair = cookie.key, cookie.value
            if len(self._first_holder) < _MOST_VALUES:
                self._first_holder.setdefault(pair, conversation)
            if self._first_holder.get(pair, conversation) != conversation:
                self._shared_values.add(pair)
                self._shared_names.add(cookie.key)

    def may_carry(self, cookie: Morsel[str], of_the_login: Collection[str]) -> bool:
        name = re.sub(r"^__(?:host|secure)-", "", cookie.key.lower())
        if (cookie.key, cookie.value) in self._shared_values:
            return False
        if cookie.key in self._declared and not re.search("[cx]srf", name):
            return True
        if cookie.key in of_the_login or _OF_SOMETHING_ELSE.search(name):
            return False
        if _OF_A_CHAT.search(name):
            return True
        return cookie.key not in self._shared_names and not is_guessable(cookie.value)
