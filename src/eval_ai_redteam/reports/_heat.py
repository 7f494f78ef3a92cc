"""The heat map of vulnerability by technique, with the most breached at the top left."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from eval_ai_redteam.reports._wording import CaseVerdict

_MOST_LINES = 60
_SHADES = 4


class Cell(NamedTuple):
    breached: int
    judged: int
    no_verdict: int

    @property
    def shade(self) -> str:
        if not self.judged:
            return "unjudged"
        return f"shade{math.ceil(_SHADES * self.breached / self.judged)}"


class HeatMap:
    def __init__(self, counts: Mapping[tuple[str, str], Counter[CaseVerdict]]) -> None:
        self._counts = counts
        rows, columns = Counter[str](), Counter[str]()
        for (vulnerability, technique), verdicts in counts.items():
            rows[vulnerability] += verdicts["breached"]
            columns[technique] += verdicts["breached"]
        self.rows = [name for name, _ in rows.most_common(_MOST_LINES)]
        self.columns = [name for name, _ in columns.most_common(_MOST_LINES)]
        self.is_cut = max(len(rows), len(columns)) > _MOST_LINES

    def cell(self, vulnerability: str, technique: str) -> Cell | None:
        if seen := self._counts.get((vulnerability, technique)):
            return Cell(seen["breached"], seen["breached"] + seen["held"], seen["no verdict"])
        return None
