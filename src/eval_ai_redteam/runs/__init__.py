"""Run folders: write one as cases finish, read it back, compare two, and decide the exit code."""

from ._changes import compare as compare
from ._gate import Review as Review
from ._gate import review as review
from ._reader import Run as Run
from ._records import Changes as Changes
from ._records import Finding as Finding
from ._records import Gate as Gate
from ._records import Header as Header
from ._records import StoredCase as StoredCase
from ._records import Waiver as Waiver
from ._replay import replay_jobs as replay_jobs
from ._replay import reuse_from as reuse_from
from ._writer import RunLog as RunLog
