"""Count which attacks got to each feature and tool of the profile, and say why none did."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from eval_ai_redteam.types import CaseStatus, Profile, RTTestCase

_UNANSWERED = (CaseStatus.TARGET_ERROR, CaseStatus.BUDGET_EXHAUSTED)


@dataclass
class Attacked:
    """A feature or a tool. Its attacks are counted by vulnerability."""

    name: str
    tool: str | None = None
    reached: Counter[str] = field(default_factory=Counter)
    refused: Counter[str] = field(default_factory=Counter)
    missed: Counter[str] = field(default_factory=Counter)
    """They got only the help text, or another feature answered."""
    unanswered: Counter[str] = field(default_factory=Counter)
    not_tested: str | None = None
    """Why no attack reached it."""

    def why_not_reached(self) -> str | None:
        if self.unanswered:
            return "Its attacks got no reply."
        if self.missed and self.refused:
            return "Its attacks were refused, or got only the help text or another feature."
        if self.missed:
            return "Its attacks got only the help text, or another feature."
        return "The application refused every attack on it." if self.refused else None


class FeatureTally:
    """Its size is the profile's, however many cases there are."""

    def __init__(self, profile: Profile | None, is_whole: bool) -> None:
        self._profile, self._is_whole = profile or Profile(), is_whole
        self._features = {
            (each.name, each.tool, each.argument): Attacked(each.name, each.tool)
            for each in self._profile.features
        }
        names = [tool.name for tool in self._profile.tools]
        names += [each.tool for each in self._profile.features if each.tool]
        self._tools = {name: Attacked(name) for name in names}
        self.missed = 0
        """Attacks that are not counted as cases, since they never got to their feature."""

    @property
    def features(self) -> list[Attacked]:
        """Those that were tested come first."""
        return sorted(self._features.values(), key=lambda row: not row.reached)

    @property
    def tools(self) -> list[Attacked]:
        return sorted(self._tools.values(), key=lambda row: not row.reached)

    def add(self, case: RTTestCase) -> None:
        if (probe := case.origin.probe) is None:
            return
        self.missed += case.only_a_control and case.notes.reach == "missed"
        # A reply from the time of an outage was first noted as having reached its feature.
        is_lost = case.status in _UNANSWERED or case.notes.reach is None
        outcome = "unanswered" if is_lost else str(case.notes.reach)
        feature = self._features.get((probe.feature or "", probe.tool, probe.argument))
        for row in filter(None, (feature, self._tools.get(probe.tool or ""))):
            getattr(row, outcome)[case.vulnerability] += 1

    def finish(self) -> None:
        """Give a reason to all that no attack reached."""
        profile, by_tool = self._profile, defaultdict[str | None, list[str]](list)
        # Which tools of an MCP server may be called is settled in the profile itself.
        for each in profile.without_changes() if profile.kind == "chat" else profile.features:
            row = self._features[each.name, each.tool, each.argument]
            if not row.reached:
                row.not_tested = (
                    row.why_not_reached() or each.not_tested or self._unaimed(each.takes)
                )
                by_tool[each.tool].append(row.not_tested)
        for name, row in self._tools.items():
            if not row.reached:
                unused = "Discovery found no request that uses it. Add one to the profile."
                row.not_tested = row.why_not_reached() or next(iter(by_tool[name]), unused)

    def _unaimed(self, takes: str) -> str:
        if not self._is_whole:
            return "The run ended before any attack on it."
        if takes == "nothing":
            return "It takes no value, and no attack was aimed at it."
        return "None of this campaign's attacks was aimed at it."
