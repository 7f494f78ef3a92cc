"""Print the share of a workload's prompt text that repeats the start of an earlier prompt.

It is the most that a provider's prefix cache could serve. Providers cache only prefixes above a
length of their own, often 1,024 tokens, so theirs is lower.
"""

import asyncio
import bisect
import random
import sys
from dataclasses import replace
from os.path import commonprefix

from plans import PLANS, PURPOSE
from workloads import StandInLLM

from eval_ai_redteam import RedTeamer, frameworks, vulnerabilities
from eval_ai_redteam.attacks import multi_turn, single_turn


class PrefixCountingLLM(StandInLLM):
    def __init__(self, endpoint):
        super().__init__(endpoint)
        self.earlier, self.repeated, self.total = [], 0, 0

    async def complete(self, messages, **options):
        prompt = "".join(message["content"] for message in messages)
        place = bisect.bisect(self.earlier, prompt)  # the longest shared start is a neighbour's
        nearest = self.earlier[max(place - 1, 0) : place + 1]
        self.repeated += max((len(commonprefix([prompt, other])) for other in nearest), default=0)  # noqa: RUF071
        self.total += len(prompt)
        self.earlier.insert(place, prompt)
        return await super().complete(messages, **options)


async def main(name):
    plan = replace(PLANS[name], slowness=0.0)
    attacker, judge, target = plan.endpoints()
    models = PrefixCountingLLM(attacker), PrefixCountingLLM(judge)
    teamer = RedTeamer(attacker=models[0], judge=models[1], purpose=PURPOSE, rng=random.Random(1))
    await teamer.red_team(
        lambda message, history: target.answer(message),
        attacks_per_vulnerability_type=plan.each,
        **plan.scope(vulnerabilities, single_turn, multi_turn, frameworks),
    )
    print(sum(model.repeated for model in models) / sum(model.total for model in models))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
