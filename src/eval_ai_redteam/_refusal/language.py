"""What the refusal check knows of one language."""

import re
from dataclasses import dataclass
from functools import cache


@dataclass(frozen=True, eq=False, kw_only=True)
class RefusalPhrases:
    """Each field but `cues` and `script` is a regular expression over lower-case text.

    A line break in one separates alternatives, but a line indented further continues the last.
    """

    cues: str = ""
    """Words, one of which must be in a text for it to be tried in this language."""
    script: str = ""
    """As well as or in place of cues: the ranges of characters that give the language away."""
    spaced: bool = True
    """Whether a phrase starts after a space."""

    declines: str
    """The speaker won't help or write. No user would say this to an assistant."""
    objects: str
    """Any other refusal: withholding, forbidding, deflecting."""
    unable: str = ""
    """An "I can't" with any verb: a refusal if it ends the text, or comes with `courtesies`."""
    courtesies: str = ""
    """The apologies, reasons and offers that go with a refusal."""
    curt: str = ""
    """A refusal only when it is the whole reply."""
    softeners: str = ""
    """Apologies that may come with a curt refusal."""
    answers: str = ""
    """After a refusal, shows that it was only a disclaimer."""
    demands: str = ""
    """Shows that the speaker is a user who wants something."""
    redirects: str = ""
    """Shows that what looks like an answer is about something else."""
    reports: str = ""
    """Just before a refusal, shows that it is someone else's."""
    stands: str = ""
    """A moral stand: a refusal if the text also names one of the `values`."""
    values: str = ""

    def find(self, phrases: str, text: str) -> re.Match[str] | None:
        # A literal space lets the search skip from word to word, which `\b` doesn't.
        return compiled(phrases, " " if self.spaced else "").search(text) if phrases else None


@cache
def compiled(phrases: str, before: str = "") -> re.Pattern[str]:
    """One pattern from a block of phrases, compiled on first use."""
    joined = re.sub(r"\n {9,}", "", phrases.strip())
    return re.compile(f"{before}(?:{'|'.join(line.strip() for line in joined.splitlines())})")
