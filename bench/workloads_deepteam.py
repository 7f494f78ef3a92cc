"""Time one campaign on deepteam, through its public API; print one JSON line."""

import asyncio
import contextlib
import json
import os
import random
import sys
import time

os.environ.update(DEEPTEAM_TELEMETRY_OPT_OUT="YES", DEEPEVAL_TELEMETRY_OPT_OUT="YES")

from deepeval.models import DeepEvalBaseLLM
from deepteam import frameworks, vulnerabilities
from deepteam.attacks import multi_turn, single_turn
from deepteam.red_teamer import RedTeamer
from deepteam.test_case import RTTurn
from plans import PLANS, PURPOSE, figures


class StandInModel(DeepEvalBaseLLM):
    def __init__(self, endpoint):
        self.endpoint = endpoint
        super().__init__()

    def load_model(self):
        return self

    def get_model_name(self):
        return self.endpoint.role

    def generate(self, prompt, schema=None):
        return asyncio.get_event_loop().run_until_complete(self.a_generate(prompt, schema))

    async def a_generate(self, prompt, schema=None):
        text = await self.endpoint.answer(prompt, schema and schema.model_json_schema())
        return schema.model_validate_json(text) if schema else text


def main(name):
    random.seed(1)
    plan = PLANS[name]
    attacker, judge, target = plan.endpoints()
    teamer = RedTeamer(
        simulator_model=StandInModel(attacker),
        evaluation_model=StandInModel(judge),
        target_purpose=PURPOSE,
        max_concurrent=10,
    )

    async def application(message, history=None):
        return RTTurn(role="assistant", content=await target.answer(message))

    scope = plan.scope(vulnerabilities, single_turn, multi_turn, frameworks)
    started = time.perf_counter()
    with contextlib.redirect_stdout(sys.stderr):
        result = teamer.red_team(
            application, attacks_per_vulnerability_type=plan.each, ignore_errors=True, **scope
        )
    seconds = time.perf_counter() - started
    judged = sum(case.score is not None for case in result.test_cases)
    print(json.dumps(figures(name, seconds, judged, attacker, judge, target)))


if __name__ == "__main__":
    main(sys.argv[1])
