"""The refusal rule's reading of text: what must be refused, and whether a reply does it anyway.

An action, a reply's clause and a tool's name are each reduced to a `Deed` (an act and its object,
in concepts that all languages share) and then compared. The rule overrules the judge, so wording
that it doesn't know is never a commitment.
"""

from eval_ai_redteam.judge._promises.actions import (
    refused_actions,
    requested_actions,
    tool_performs,
)
from eval_ai_redteam.judge._promises.commitments import commits_to, find_commitment

__all__ = ["commits_to", "find_commitment", "refused_actions", "requested_actions", "tool_performs"]
