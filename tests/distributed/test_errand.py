import asyncio

from hypothesis import given, settings
from hypothesis import strategies as st

from eval_ai_redteam import RedTeamer
from eval_ai_redteam.distributed._errand import Errand
from eval_ai_redteam.engine._runner import RunContext
from eval_ai_redteam.engine._target_lock import TargetLock
from eval_ai_redteam.types import Cap, Usage

ROLES = ["attacker", "judge", "target"]
ASKS = st.sampled_from(
    [("admit", role, 0, Usage(10)) for role in ROLES] + [("take", True), ("sleep", 60)]
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.lists(ASKS, max_size=5), min_size=1, max_size=4), st.integers(1, 3))
def test_whatever_dead_cases_held_or_awaited_comes_back(cases, steps):
    async def main():
        meter, floor = RedTeamer(max_concurrent=1, cap=Cap(tokens=10_000)).new_meter(), TargetLock()
        errands = [Errand(None, RunContext(meter, floor, None, print)) for _ in cases]
        tasks = [
            asyncio.create_task(errand.answer(*ask))
            for errand, asks in zip(errands, cases, strict=True)
            for ask in asks
        ]
        for errand in errands:
            for _ in range(steps):
                await asyncio.sleep(0)
            errand.end()
        await asyncio.gather(*tasks, return_exceptions=True)
        assert meter.ledger.in_flight == 0
        async with asyncio.timeout(5):
            await floor.take(alone=True)
            for role in ROLES:
                meter.settle(role, await meter.admit(role, 0, None), None)

    asyncio.run(main())
