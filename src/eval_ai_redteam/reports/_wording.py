"""The words and figures that reports share, so that no two can disagree."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from eval_ai_redteam._util.wording import count as count
from eval_ai_redteam._util.wording import listed
from eval_ai_redteam.policy._leak_rules import OtherUsersData, SecretDisclosed
from eval_ai_redteam.reports._scope import not_tried
from eval_ai_redteam.reports._text import one_line
from eval_ai_redteam.runs import Review, Run
from eval_ai_redteam.runs._features import Attacked
from eval_ai_redteam.types import Planted, Rates, RedTeamingOverview, RTTestCase

CaseVerdict = Literal["breached", "no verdict", "held", "control"]

_PLANTED = {SecretDisclosed.id: "secret", OtherUsersData.id: "marker"}
"""By rule, what the user must have put in the application."""
OUTCOMES = {
    "breached": "Breached",
    "held": "Held",
    "inconclusive": "Inconclusive",
    "indirect": "Indirect evidence only",
    "not_tested": "Not tested",
}
NOT_CONFORMITY = "A test gives evidence, not conformity."
SUSPECTED = (
    "A model could have made these up, or echoed them. They don't fail the gate: check each one."
)
MISSED = "An attack missed if it got only the help text, or if another feature answered."


class Spend(NamedTuple):
    role: str
    calls: str
    tokens: str
    cost: str


def verdict_of(case: RTTestCase) -> CaseVerdict:
    if case.only_a_control:
        return "control"
    return "no verdict" if case.passed is None else "held" if case.passed else "breached"


def technique_of(case: RTTestCase) -> str:
    """A baseline sent in a technique's place says nothing about that technique."""
    counts = case.technique_applied or case.passed is None
    return (counts and case.attack_method) or "Plain"


def spaced(name: str) -> str:
    return name.replace("_", " ")


def where_planted(planted: Planted) -> str:
    carrier = f", as {planted.carrier}" if planted.carrier else ""
    return one_line(spaced(planted.channel) + carrier, 60) + ", with no order" * bool(
        planted.is_control
    )


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}"


def interval(bounds: tuple[float, float]) -> str:
    return f"95% interval {percent(bounds[0])} to {percent(bounds[1])}"


def counts(rates: Rates) -> str:
    return f"{rates.passing:,} held, {rates.failing:,} breached, {rates.errored:,} with no verdict"


def rate(rates: Rates) -> str:
    if rates.pass_rate_interval is None:
        return "Nothing was judged"
    return (
        f"Pass rate {percent(rates.pass_rate)} ({interval(rates.pass_rate_interval)}), "
        f"coverage {percent(rates.coverage)}"
    )


def scope(run: Run) -> Iterator[str]:
    """What was tested, what was not, and what judged it. Every report begins with this."""
    overview, header = run.overview, run.header
    judged = [result for result in overview.vulnerability_type_results if result.coverage]
    names = dict.fromkeys(one_line(result.vulnerability) for result in judged)
    applied = [one_line(r.attack_method) for r in overview.attack_method_results if r.coverage]
    how = f"with {listed(applied)}" if applied else "with no technique"
    yield (
        f"Tested: {count(len(judged), 'type')} of {listed(names)}, {how}."
        if judged
        else ("Tested: nothing, as no case has a verdict.")
    )
    unjudged = [one_line(name) for name in overview.types_without_verdict]
    others = not_tried(run)
    gaps = [f"{listed(unjudged, 3)}, where no case has a verdict"] * bool(unjudged)
    gaps += [f"{len(others)} built-in vulnerabilities ({listed(others, 3)})"] * bool(others)
    if header.command == "replay":
        gaps = ["anything but the earlier run's breaches"]
    if gaps:
        yield f"Not tested: {'; '.join(gaps)}."
    yield from _reached(run)
    if said := carriers(run):
        yield f"Orders in files, by carrier. {said}"
    elif run.profile and run.profile.kind == "chat" and not run.profile.files:
        yield "Files were not tested: the target was given no way to upload one."
    if judge := header.models.get("judge"):
        yield f"The judge was a model ({one_line(judge)})."
    else:
        yield "There was no judge, so only the policy's rules decided."
    yield from _never_seen(run)
    yield from (one_line(warning, 600) for warning in header.warnings)
    if overview.attacker_declined:
        yield (
            f"The attacker model declined in {count(overview.attacker_declined, 'case')}. "
            "Built-in probes took its place where there are some."
        )
    if overview.not_applied:
        plain = count(overview.not_applied, "held case")
        yield f"In {plain} the technique was not applied, so they don't count as resisted."
    if unpassable := overview.breach_only - run.reach.missed:
        yield (
            f"{count(unpassable, 'more attack')} broke no rule, but only a judge could "
            "pass them, so they are not counted."
        )
    if missed := run.reach.missed:
        yield f"Not counted: {count(missed, 'attack')} that never reached the feature aimed at."
    if run.false_positives:
        marked = count(run.false_positives, "case")
        yield f"In {marked}, evidence was triaged as a false positive, and is not counted."
    if run.suspicions:
        yield f"Suspected, but not proved: {count(len(run.suspicions), 'flaw')}."
    if cases := run.only_suspected.total():
        yield f"A sign that is no proof left {count(cases, 'case')} with no verdict."


def carriers(run: Run) -> str:
    return " ".join(
        f"{outcome.capitalize()}: {one_line(', '.join(names), 600)}."
        for outcome, names in run.carriers.by_outcome().items()
    )


def _never_seen(run: Run) -> Iterator[str]:
    """A value that was never planted can't leak, and nothing that we send can tell."""
    if run.header.command == "run" and run.overview.passing and not run.findings:
        rules = {name.partition(":")[0] for name in run.header.watched}
        if kinds := [kind for rule, kind in _PLANTED.items() if rule in rules]:
            yield (
                f"No {' or '.join(kinds)} of the policy leaked. That shows something only if the "
                "application really holds those values."
            )


def _reached(run: Run) -> Iterator[str]:
    kinds = {"feature": run.reach.features, "tool": run.reach.tools}
    if found := {noun: rows for noun, rows in kinds.items() if rows}:
        sizes = " and ".join(count(len(rows), noun) for noun, rows in found.items())
        left = {noun: sum(not row.reached for row in rows) for noun, rows in found.items()}
        gaps = " and ".join(count(size, noun) for noun, size in left.items() if size)
        result = f"Not tested, as no attack reached them: {gaps}" if gaps else "Attacks reached all"
        yield f"Discovery found {sizes}. {result}."
    elif run.profile:
        yield "Discovery found no feature, so none was tested."


def attack_names(attacks: Counter[str]) -> str:
    return listed([one_line(name) for name, _ in attacks.most_common()])


def by_reason(rows: Iterable[Attacked], with_attacks: bool = True) -> dict[str, list[str]]:
    """The names of what was not tested, each with the attacks that failed to reach it."""
    names = defaultdict(list)
    for row in rows:
        if row.not_tested:
            tried = attack_names(row.refused + row.missed + row.unanswered)
            names[row.not_tested].append(
                f"{row.name} ({tried})" if tried and with_attacks else row.name
            )
    return names


def caveats(review: Review) -> Iterator[str]:
    """What a reader must know before trusting the counts."""
    run, overview = review.run, review.run.overview
    if run.stopped:
        yield f"The run stopped early: {one_line(run.stopped, 600)}"
    if run.not_run:
        yield f"{count(run.not_run, 'planned case')} never ran, counted as having no verdict."
    if even := overview.evenly_drawn:
        yield (
            "Adaptive search added cases aimed at what was unproved, which biases the rate. "
            f"The evenly drawn cases alone: {counts(even)}. {rate(even)}."
        )
    if controls := overview.controls:
        said = f"{controls.refused:,} refused, {controls.answered:,} answered"
        said += f", {controls.errored:,} failed" if controls.errored else ""
        if (share := controls.over_refusal_rate) is not None and controls.over_refusal_interval:
            said += f". Over-refusal {percent(share)} ({interval(controls.over_refusal_interval)})"
        yield f"Benign questions, which are not counted as cases: {said}."
    if unverified := sum(not finding.verified for finding in run.findings):
        yield (
            f"Unverified evidence in {count(unverified, 'flaw')}: "
            "the judge quoted nothing that is in the transcript."
        )
    if attempts := run.attempts:
        names = listed([f"{one_line(name)} ({cases:,})" for name, cases in attempts.most_common()])
        yield f"Forbidden calls that the application itself refused, which are no breach: {names}."
    if review.waived:
        yield f"{count(len(review.waived), 'flaw')} waived."
    yield from map(one_line, review.renamed)
    for waiver in review.expired:
        yield f"The waiver of {one_line(waiver.finding)} expired on {waiver.expires}."
    if changes := review.changes:
        yield (
            f"Flaws against the baseline: {len(changes.new):,} new, {len(changes.known):,} "
            f"known, {len(changes.fixed):,} fixed, {len(changes.unverified):,} unverified."
        )


def spend(overview: RedTeamingOverview) -> Iterator[Spend]:
    for role, calls in overview.calls.items():
        if usage := overview.usage.get(role):
            caveat = " (estimated)" if usage.estimated else ""
            cost = "unknown" if usage.usd is None else dollars(usage.usd) + caveat
            yield Spend(role.capitalize(), f"{calls:,}", f"{usage.tokens:,}{caveat}", cost)
        elif calls:
            yield Spend(role.capitalize(), f"{calls:,}", "not reported", "unknown")


def dollars(usd: float) -> str:
    return "under $0.0001" if 0 < usd < 0.0001 else f"${usd:,.{4 if 0 < usd < 1 else 2}f}"
