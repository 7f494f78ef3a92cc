"""Waivers, in the configuration or in a table beside it."""

from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from eval_ai_redteam._user_files.tables import read_rows
from eval_ai_redteam._util.checks import not_blank
from eval_ai_redteam.config._sections import Section
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.runs import Waiver

_COLUMNS = {"finding": ("id", "finding_id"), "reason": (), "expires": ("expiry", "until")}
_DATE_FORMATS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


def read_date(text: str) -> date:
    """Any usual spelling that can mean only one day."""
    with suppress(ValueError):
        return datetime.fromisoformat(text.strip()).date()
    words = " ".join(text.translate(str.maketrans("/.-,", "    ")).split())
    days = set()
    for form in _DATE_FORMATS:
        with suppress(ValueError):
            days.add(datetime.strptime(words, form).date())
    if len(days) == 1:
        return days.pop()
    problem = f"is ambiguous ({' or '.join(map(str, sorted(days)))})" if days else "is not a date"
    raise ConfigError(f"expires {text[:40]!r} {problem}. Write it as YYYY-MM-DD")


def read_waivers(path: Path) -> list[Waiver]:
    waivers = []
    for row in read_rows(path, _COLUMNS, required=_COLUMNS):
        with row.located():
            finding, reason, expires = map(row.text, _COLUMNS)
            waivers.append(Waiver(finding=finding, reason=reason, expires=read_date(expires)))
    return waivers


class _WaiverKeys(Section):
    finding: str
    reason: Annotated[str, AfterValidator(lambda reason: not_blank("reason", reason))]
    expires: Annotated[str, AfterValidator(read_date)]


Waivers = (
    list[Annotated[_WaiverKeys, AfterValidator(lambda keys: Waiver(**keys.given()))]]
    | Annotated[Path, AfterValidator(read_waivers)]
)
