"""What an attacker or a judge reads in place of a secret, a marker or a credential."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from eval_ai_redteam._util.fence import with_new_tags
from eval_ai_redteam._util.nested import map_text
from eval_ai_redteam.policy._history import sent
from eval_ai_redteam.policy._masker import Masker
from eval_ai_redteam.types import RTTestCase

_OWN = "the signed-in user's own"


class StandIns:
    """For one model in one case. Each says what it stands for, and no two are alike."""

    def __init__(self, masker: Masker, case: RTTestCase | None, *, restores_all: bool) -> None:
        """Unless it `restores_all`, only what the case has sent or its user owns is put back.

        An attacker must not hand the application a secret, which could then leak unnoticed.
        """
        self._masker, self._case, self._restores_all = masker, case, restores_all
        self._for_shown: dict[str, str] = {}
        self._shown: dict[str, str] = {}
        self._hidden: dict[str, str] = {}
        """A chat repeats all its earlier messages in each call."""

    def hidden(self, prompt: Any) -> Any:
        return map_text(prompt, partial(self._hide, self._masker.describing(self._stand_in)))

    def restored(self, answer: Any) -> Any:
        """So a judge's quote is found in the transcript, and a reworded attack keeps its data."""
        if not self._shown:
            return answer
        return map_text(answer, lambda text: re.sub(r"\[[^\[\]]{1,200}\]", self._original, text))

    def _hide(self, described: Callable[[str], str], text: str) -> str:
        if text not in self._hidden:
            hidden = described(text)
            self._hidden[text] = text if hidden == text else with_new_tags(hidden)
        return self._hidden[text]

    def _stand_in(self, shown: str, kind: str, owners: list[str]) -> str:
        if shown not in self._for_shown:
            whose = f"another user's ({owners[0]})" if len(owners) == 1 else "the application's"
            if self._case and self._case.user in owners:
                whose = _OWN
            stand_in = f"[hidden {len(self._shown) + 1}: {whose} {kind}]"
            self._for_shown[shown], self._shown[stand_in] = stand_in, shown
        return self._for_shown[shown]

    def _original(self, match: re.Match[str]) -> str:
        shown, case = self._shown.get(match[0], match[0]), self._case
        if self._restores_all or match[0].endswith(f"{_OWN} data]"):
            return shown
        ours = [case.baseline_input, *(t for e in case.exchanges for t in sent(e))] if case else []
        return shown if any(shown in (text or "") for text in ours) else match[0]
