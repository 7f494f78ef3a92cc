"""Feed the formats from the run's log."""

import copy
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from eval_ai_redteam import runs
from eval_ai_redteam.errors import ConfigError, ReportError, describe
from eval_ai_redteam.policy import Policy
from eval_ai_redteam.reports._data import ReportData
from eval_ai_redteam.reports._files import replacing
from eval_ai_redteam.reports._storing import store
from eval_ai_redteam.reports.formats import FORMATS, Format, FormatChoice, choose_formats
from eval_ai_redteam.runs import Review
from eval_ai_redteam.types import RiskAssessment


def write_reports(
    review: Review | RiskAssessment,
    formats: Iterable[FormatChoice] | None = None,
    folder: str | Path | None = None,
    *,
    policy: Policy | None = None,
) -> list[Path]:
    """By default the built-in formats, into the run's folder. One case is in memory at a time.

    An assessment is first stored in `folder` as a run, masked by its own policy and by `policy`.
    If a format of your own raises, the others are written, and then `ReportError` is raised.
    """
    chosen = choose_formats(formats)
    if isinstance(review, RiskAssessment):
        if folder is None:
            raise ConfigError("Name the folder to write: write_reports(assessment, folder='out')")
        files = [each.file_name for each in chosen]
        review = runs.review(store(review, Path(folder), policy, files))
    elif policy:
        raise ConfigError("policy= is for an assessment. A stored run was masked by its RunLog")
    folder = review.run.folder if folder is None else Path(folder)
    built_in = FORMATS.built_in.values()
    _write_in_one_pass(review, [each for each in chosen if type(each) in built_in], folder)
    failures: dict[str, BaseException] = {}
    for own in (each for each in chosen if type(each) not in built_in):
        try:  # in a pass of its own, so that nothing it does to a case reaches another report
            _write_in_one_pass(review, [own], folder)
        except (Exception, SystemExit) as error:
            failures[f"{type(own).__name__} could not write {folder / own.file_name}"] = error
    if failures:
        causes = (f"The format {what}: {describe(error)}" for what, error in failures.items())
        raise ReportError("\n".join(causes)) from next(iter(failures.values()))
    return [folder / each.file_name for each in chosen]


def _write_in_one_pass(review: Review, formats: list[Format], folder: Path) -> None:
    data, writers = ReportData(review), [_fresh_copy(each) for each in formats]
    with ExitStack() as files:
        for writer in writers:
            out = files.enter_context(replacing(folder / writer.file_name))
            vars(writer).update(out=out, run=data.run, review=review, data=data, _open_files=files)
            writer.start()
        for entry in data.read() if writers else ():
            for writer in writers:
                writer.add(entry)
        for writer in writers:
            writer.finish()


def _fresh_copy(chosen: Format) -> Format:
    """So that what it gathers from one target is not in the next one's report."""
    fresh = copy.copy(chosen)
    for name, value in vars(chosen).items():
        with suppress(Exception):  # a connection or a lock can't be copied, and is shared
            vars(fresh)[name] = copy.deepcopy(value)
    return fresh
