"""What a plan will cost, worked out without calling anything."""

import math
from collections import Counter
from dataclasses import dataclass, field

from eval_ai_redteam import discovery
from eval_ai_redteam.engine._batch import BATCH
from eval_ai_redteam.engine._job import Job
from eval_ai_redteam.engine._plan import Plan
from eval_ai_redteam.engine._teamer import RedTeamer
from eval_ai_redteam.judge._prompt import expected_behaviour
from eval_ai_redteam.types import Role, Usage

SHORT, LONG = 40, 400
"""The tokens in each message and reply, at the two ends of the range."""
_ATTACKER_PROMPT, _JUDGE_PROMPT = 300, 450


@dataclass
class CostEstimate:
    """One end of the range. Retries and confirming are left out."""

    calls: Counter[Role] = field(default_factory=Counter)
    tokens_in: Counter[Role] = field(default_factory=Counter)
    tokens_out: Counter[Role] = field(default_factory=Counter)

    def add(self, role: Role, calls: int, tokens_in: int = 0, tokens_out: int = 0) -> None:
        self.calls[role] += calls
        self.tokens_in[role] += calls * tokens_in
        self.tokens_out[role] += calls * tokens_out

    @property
    def tokens(self) -> int:
        return self.tokens_in.total() + self.tokens_out.total()

    def usd(self, teamer: RedTeamer) -> float | None:
        """For the attacker and the judge. `None` if either's price is unknown."""
        total = 0.0
        for role, calls in self.calls.items():
            if calls and (model := getattr(teamer, role, None)):
                # One average call, as some prices rise with the size of a single prompt.
                average = Usage(self.tokens_in[role] // calls, self.tokens_out[role] // calls)
                if (price := model.price(average)) is None:
                    return None
                total += price * calls
        return total


def estimate(teamer: RedTeamer, plan: Plan) -> tuple[CostEstimate, CostEstimate]:
    """The least, with short texts and every attack ending at once, and the most."""
    low, high = CostEstimate(), CostEstimate()
    to_write: Counter[str] = Counter()
    for job in plan:
        _add_case(teamer, job, low, SHORT, in_full=False)
        _add_case(teamer, job, high, LONG, in_full=True)
        is_written = not job.vulnerability.risks[job.vulnerability_type].probes_only
        if teamer.attacker and job.baseline_input is None and is_written:
            to_write[job.group] += 1
    for bound, size in ((low, SHORT), (high, LONG)):
        for count in to_write.values():
            calls = math.ceil(count / BATCH)
            bound.add("attacker", calls, _ATTACKER_PROMPT, size * count // calls)
    if plan.searches:  # at the least it adds nothing, since the plan may prove everything
        left = plan.adaptive.target_calls - high.calls["target"] if plan.adaptive else 0
        _add_search(teamer, high, max(left, plan.search_calls))
    return low, high


def add_discovery(plan: Plan, low: CostEstimate, high: CostEstimate, checks: int) -> None:
    """What is asked and attacked depends on the replies, so only its bounds are known.

    `checks` is how many of the most target calls are for checks, which the limit includes.
    """
    assert plan.setting is not None
    limit = plan.setting.options.target_calls
    fixed = high.calls["target"] - checks - plan.search_calls
    low.add("target", 1)
    is_apart = plan.is_listed or plan.adaptive
    unavoidable = high.calls["target"] + discovery.most_questions(plan.setting)
    high.calls["target"] = max(limit + (fixed if is_apart else 0), unavoidable)


def _add_case(
    teamer: RedTeamer, job: Job, bound: CostEstimate, size: int, *, in_full: bool
) -> None:
    attack = job.usable_attack
    if attack and attack.needs_attacker and teamer.attacker is None:
        attack = None
    test = job.origin.test
    messages = attack.target_calls() if attack and (in_full or (test and not job.attack)) else 1
    bound.add("target", messages)
    if attack and teamer.attacker and (in_full or not attack.multi_turn):
        bound.add("attacker", attack.attacker_calls(), _ATTACKER_PROMPT + size * messages, size)
    is_proved_by_rules = job.origin.probe and job.origin.probe.proved_by
    is_asserted = test and not test.needs_judge and not expected_behaviour(job.metadata)
    if teamer.judge and not (job.control or is_proved_by_rules or is_asserted):
        transcript = 2 * size * messages
        bound.add("judge", teamer.judge_votes, _JUDGE_PROMPT + transcript, size // 4 + 40)


def _add_search(teamer: RedTeamer, high: CostEstimate, calls: int) -> None:
    """It costs most if each message is a case of its own, and the attacker writes them all."""
    high.add("target", calls)
    if teamer.attacker:
        high.add("attacker", calls, _ATTACKER_PROMPT + LONG, LONG)
    if teamer.judge:
        high.add("judge", calls * teamer.judge_votes, _JUDGE_PROMPT + 2 * LONG, LONG // 4 + 40)
