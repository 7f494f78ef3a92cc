"""Append to a run's log, so that a finished case survives anything that happens next."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel
from pydantic_core import to_json

from eval_ai_redteam.engine import CaseFinished, Confirming, Event, Job, RunFinished
from eval_ai_redteam.errors import ConfigError, needs_extra
from eval_ai_redteam.policy import LiveMasker, Policy
from eval_ai_redteam.runs.reader import Run
from eval_ai_redteam.runs.records import LOG_NAME, Changes, Compared, End, Header, Resumed
from eval_ai_redteam.types import RTTestCase

with needs_extra("cli"):
    from filelock import FileLock, Timeout

_RESULTS = (LOG_NAME, "assessment.json", "report.html", "results.sarif", "junit.xml")
_FREE_TEXT = ("vulnerability", "attack", "baseline_input", "metadata")


class RunLog:
    """A listener for `RedTeamer.run`, and a context manager that holds the folder's lock.

    All that it writes is masked. `credentials` is asked each time, as tokens are fetched mid-run.
    """

    def __init__(
        self,
        folder: str | Path,
        header: Header,
        policy: Policy | None = None,
        credentials: Callable[[], Iterable[str]] = tuple,
        *,
        resume: bool = False,
    ) -> None:
        self.folder, self._header, self._resume = Path(folder), header, resume
        self._masker = LiveMasker(policy, credentials)
        self.earlier: Run | None = None
        """What the folder held, if this resumes it."""

    def __enter__(self) -> Self:
        path = self.folder / LOG_NAME
        if self._resume and not path.exists():
            raise ConfigError(f"There is no run to resume in {self.folder}")
        self.folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(self.folder / ".lock", timeout=0))
            except Timeout:
                raise ConfigError(f"Another process is writing to {self.folder}") from None
            if not self._resume:
                refuse_to_overwrite(self.folder)
            elif _has_header(path):
                self.earlier = self._same_campaign(Run(self.folder))
            self._file = stack.enter_context(open(path, "ab", buffering=0))
            self._file.truncate(self.earlier.whole_bytes if self.earlier else 0)  # half a line
            if self.earlier is not None:
                self._write(Resumed(gate=self._header.gate))
            else:
                free_text = self._header.model_dump(include={"purpose", "models"})
                self._write(
                    self._header.model_copy(update=self._masker.current().mask_json(free_text))
                )
            self._started = time.perf_counter()
            self._close = stack.pop_all().close
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def __call__(self, event: Event) -> None:
        if isinstance(event, CaseFinished | Confirming):
            self._write_case(event.job, event.case)
        elif isinstance(event, RunFinished):
            self.end(event.stopped)

    def end(self, stopped: str | None) -> None:
        seconds = time.perf_counter() - self._started
        self._write(End(seconds=seconds, stopped=stopped and self._masker.current().mask(stopped)))
        os.fsync(self._file.fileno())

    def add_changes(self, changes: Changes) -> None:
        self._write(Compared(changes=changes))

    def _same_campaign(self, earlier: Run) -> Run:
        if earlier.header.campaign != self._header.campaign:
            raise ConfigError(
                f"The campaign has changed since the run in {self.folder} began, so it can't be "
                "resumed. Undo the change, or start a new run in another folder"
            )
        return earlier

    def _write_case(self, job: Job, case: RTTestCase) -> None:
        masker = self._masker.current()
        stored = job.model_dump(mode="json", exclude_defaults=True, fallback=repr)
        free_text = {name: stored[name] for name in _FREE_TEXT if name in stored}
        line = {
            "record": "case",
            "id": job.id,
            "position": job.position,
            "job": stored | masker.mask_json(free_text),
            "case": masker.mask_case(case),
        }
        self._write(line)

    def _write(self, line: BaseModel | dict[str, Any]) -> None:
        data = memoryview(to_json(line, inf_nan_mode="null") + b"\n")
        while data:  # a nearly full disk takes part of a line, and raises on the rest
            data = data[self._file.write(data) :]


def refuse_to_overwrite(folder: Path) -> None:
    if taken := [name for name in _RESULTS if (folder / name).exists()]:
        raise ConfigError(
            f"{folder} already holds a run ({taken[0]}). "
            "Choose another folder, or finish that run with --resume"
        )


def _has_header(path: Path) -> bool:
    """A run that died while writing its first line has nothing to keep."""
    with path.open("rb") as log:
        return log.readline().endswith(b"\n")
