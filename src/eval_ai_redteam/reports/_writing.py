"""Feed every format from one pass over the run's log."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

from eval_ai_redteam._util.checks import as_list
from eval_ai_redteam._util.names import match_name
from eval_ai_redteam.reports._data import ReportData
from eval_ai_redteam.reports.formats import FORMATS
from eval_ai_redteam.runs import Review


def write_reports(
    review: Review, formats: Iterable[str] | None = None, folder: str | Path | None = None
) -> list[Path]:
    """By default every format, into the run's folder. One case is in memory at a time."""
    names = FORMATS if formats is None else as_list("formats", formats)
    folder = review.run.folder if folder is None else Path(folder)
    kinds = (FORMATS[match_name("format", name, FORMATS)] for name in names)
    files = {folder / kind.file_name: kind for kind in kinds}
    data = ReportData(review)
    with ExitStack() as stack:
        writers = [kind(data, stack.enter_context(replacing(p))) for p, kind in files.items()]
        for writer in writers:
            stack.callback(writer.close)
            writer.start()
        for entry in data.read():
            for writer in writers:
                writer.add(entry)
        for writer in writers:
            writer.finish()
    return list(files)


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A file that takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for left_by_a_kill in path.parent.glob(f".{path.name}.*.part"):
        left_by_a_kill.unlink(missing_ok=True)
    part = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        with part.open("w", encoding="utf-8", newline="") as out:
            yield out
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)
