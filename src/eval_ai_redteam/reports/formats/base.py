"""What a format is."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, ClassVar, TextIO

from eval_ai_redteam.reports._data import ReportData, ReportedCase


class Format:
    """Writes one file, as the cases go by in plan order. It must keep none of them."""

    file_name: ClassVar[str]

    def __init__(self, data: ReportData, out: TextIO) -> None:
        self.data, self.review, self.run, self.out = data, data.review, data.run, out
        self._spools = ExitStack()

    def start(self) -> None:
        """Before the first case. The run's totals are known, but not the survey's."""

    def add(self, entry: ReportedCase) -> None:
        """For each case, benign controls included."""

    def finish(self) -> None:
        """After the last case."""

    def spool(self) -> IO[str]:
        """A nameless file for what belongs later. It is beside the report: /tmp may be memory."""
        beside = Path(self.out.name).parent
        return self._spools.enter_context(TemporaryFile("w+", encoding="utf-8", dir=beside))

    def close(self) -> None:
        self._spools.close()
