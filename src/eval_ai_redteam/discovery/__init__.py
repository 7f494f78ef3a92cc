"""Learn what an application does, and make attacks that fit it."""

from typing import TYPE_CHECKING

from eval_ai_redteam._util.lazy import lazy_exports

if TYPE_CHECKING:
    from ._file_probes import file_warnings as file_warnings
    from ._payloads.attack import Payloads as Payloads
    from ._probes import exploration as exploration
    from ._probes import most_questions as most_questions
    from ._probes import probes_for as probes_for
else:
    _HOMES = {
        "_file_probes": "file_warnings",
        "_payloads.attack": "Payloads",
        "_probes": "exploration most_questions probes_for",
    }
    __all__, __getattr__ = lazy_exports(__name__, _HOMES)
