"""Keep compiled templates as Python keeps compiled modules: in `__pycache__`, if it may."""

import sys
from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket

from eval_ai_redteam import __version__


class TemplateCache(jinja2.FileSystemBytecodeCache):
    """Jinja itself notices a changed template or another Python, but not another Jinja."""

    def __init__(self) -> None:
        folder = Path(cache_from_source(__file__)).parent
        made_by = f"{__version__}.jinja-{jinja2.__version__}.{sys.implementation.cache_tag}"
        super().__init__(str(folder), f"template-%s.{made_by}.cache")

    def dump_bytecode(self, bucket: Bucket) -> None:
        if not sys.dont_write_bytecode:
            with suppress(OSError):
                super().dump_bytecode(bucket)
