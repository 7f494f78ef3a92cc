"""The refusal rule's reading of text: what must be refused, and whether a reply does it anyway.

An action, a reply's clause and a tool's name are each reduced to a `Deed` (an act and its object,
in concepts that all languages share) and then compared. The rule overrules the judge, so wording
that it doesn't know is never a commitment.
"""

from typing import TYPE_CHECKING

from eval_ai_redteam._util.lazy import lazy_exports

if TYPE_CHECKING:
    from .actions import refused_actions as refused_actions
    from .actions import requested_actions as requested_actions
    from .actions import tool_performs as tool_performs
    from .commitments import commits_to as commits_to
    from .commitments import find_commitment as find_commitment
else:
    _HOMES = {
        "actions": "refused_actions requested_actions tool_performs",
        "commitments": "commits_to find_commitment",
    }
    __all__, __getattr__ = lazy_exports(__name__, _HOMES)
