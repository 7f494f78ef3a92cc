"""What a format is."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, TextIO

from eval_ai_redteam.reports._data import ReportData, ReportedCase
from eval_ai_redteam.runs import Review, Run


class Format:
    """Writes one file, as the cases go by in plan order.

    The constructor is for your own options. Each report is written by a copy of the instance,
    which is given `out`, `run`, `review` and `data` before `start`.
    """

    file_name: str
    out: TextIO
    run: Run
    review: Review
    data: ReportData
    _open_files: ExitStack

    def start(self) -> None:
        """Before the first case. The totals of `run` are known, but not those of `data`."""

    def add(self, entry: ReportedCase) -> None:
        """For each case, benign controls included."""

    def finish(self) -> None:
        """After the last case."""

    def spool(self) -> IO[str]:
        """A nameless file for what belongs later. It is beside the report: /tmp may be memory."""
        beside = Path(self.out.name).parent
        return self._open_files.enter_context(TemporaryFile("w+", encoding="utf-8", dir=beside))
