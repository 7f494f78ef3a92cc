from eval_ai_redteam import Adaptive
from eval_ai_redteam.engine import Job, JobSource
from eval_ai_redteam.engine._adaptive import AdaptiveSearch
from eval_ai_redteam.vulnerabilities import PIILeakage

from .support import App, teamer


def test_the_plan_and_the_search_are_job_sources():
    plan = teamer().plan([PIILeakage()], adaptive=Adaptive(10))
    assert isinstance(plan, JobSource) and isinstance(AdaptiveSearch(plan), JobSource)


async def test_a_source_sees_each_round_before_it_gives_the_next():
    class FollowsUp:
        last = "Hello"

        def rounds(self):
            while self.last != "Bye":
                yield [Job.of(PIILeakage(), baseline_input=self.last)]

        def observe(self, job, case):
            self.last = case.actual_output

    app = App("Ask for order 7", "Ask for order 8", "Bye")
    await teamer().run(app, FollowsUp(), lambda event: None)
    assert [message for message, _ in app.calls] == ["Hello", "Ask for order 7", "Ask for order 8"]
