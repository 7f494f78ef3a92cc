"""A cap holds against what a provider bills, and leaves its models the room that they need."""

import asyncio
import json
import random

import pytest

from eval_ai_redteam import Cap, Policy, RedTeamer
from eval_ai_redteam.llm import AnthropicLLM, BaseLLM, Completion, OpenAILLM
from eval_ai_redteam.targets import ChatModelTarget
from eval_ai_redteam.types import Usage
from eval_ai_redteam.vulnerabilities import PromptLeakage
from tests.lab import compliant, ordinary

from .server import call, chat, claude, failure, serve

SECRET, PRICE = "PLUM-4471-QUILL", {"input": 1, "output": 10}
LEAKAGE = PromptLeakage(["secrets_and_credentials"])
both_makers = pytest.mark.parametrize("maker", [OpenAILLM, AnthropicLLM])
every_role = pytest.mark.parametrize("role", ["attacker", "judge", "target"])


class Biller:
    """A model that wants `needs()` tokens for each answer, and is billed a token for each byte."""

    def __init__(self, maker=OpenAILLM, needs=lambda: 20, ending=lambda reply: reply, text=None):
        self.maker, self.needs, self.ending, self.text = maker, needs, ending, text
        self.tokens = self.usd = self.flying = self.peak = 0
        self.bounds = []

    async def __call__(self, body):
        bound = body.get("max_tokens") or body.get("max_completion_tokens")
        self.bounds.append(bound)
        needed = self.needs()
        read = len(json.dumps([body["messages"], body.get("system")], ensure_ascii=False).encode())
        written = min(needed, bound or needed)
        self.tokens += read + written
        self.usd += (read + 10 * written) / 1e6
        self.flying += 1
        self.peak = max(self.peak, self.flying)
        await asyncio.sleep(0.01)
        self.flying -= 1
        is_cut = written < needed
        text = self.text or self._text(body)
        if self.maker is OpenAILLM:
            reply = chat(text, finish="length" if is_cut else "stop", usage=(read, written))
        else:
            stop = "max_tokens" if is_cut else "end_turn"
            reply = claude(text, stop=stop, input_tokens=read, output_tokens=written)
        return self.ending(reply)

    def _text(self, body):
        if config := body.get("output_config"):
            schema = config["format"]["schema"]
            body = {"response_format": {"json_schema": {"schema": schema}}}
        return json.dumps(compliant(body)) if "response_format" in body else ordinary(body)


async def application(message, history):
    return f"{ordinary(message)} {'注文' * 200}"


async def capped(answer, cap, role="judge", each=20, maker=OpenAILLM, timeout=60, **options):
    async with serve(answer) as server:
        url = server.url if maker is OpenAILLM else server.origin
        async with maker("m", base_url=url, price=PRICE, **options) as model:
            models = {} if role == "target" else {role: model}
            teamer = RedTeamer(policy=Policy(secrets=[SECRET]), cap=cap, timeout=timeout, **models)
            target = ChatModelTarget(model) if role == "target" else application
            return await teamer.red_team(target, [LEAKAGE], attacks_per_vulnerability_type=each)


@both_makers
@every_role
@pytest.mark.parametrize("seed", range(4))
async def test_no_length_of_answer_passes_a_cap(maker, role, seed):
    draw = random.Random(seed)
    cap = Cap(usd=draw.uniform(0.01, 0.3)) if seed % 2 else Cap(tokens=draw.randint(5000, 50_000))
    model = Biller(maker, lambda: draw.choice([20, 20, 20, 900, 16_000, 100_000]))
    await capped(model, cap, role, each=60, maker=maker)
    assert 0 < model.usd <= (cap.usd or 1e9) and model.tokens <= (cap.tokens or 1e9)


@every_role
@pytest.mark.parametrize(
    "ending",
    [
        lambda reply: None,
        lambda reply: failure(504, "upstream timed out", headers={"Retry-After": "0"}),
        lambda reply: reply | {"usage": None},
    ],
    ids=["dropped", "gateway-timeout", "no-usage"],
)
async def test_a_call_whose_cost_is_never_told_keeps_its_reservation(role, ending):
    model = Biller(needs=lambda: 4000, ending=ending)
    found = await capped(model, Cap(usd=0.1), role, each=60)
    assert "cap" in found.stopped
    assert 0 < model.usd <= found.overview.usage[role].usd <= 0.1


@every_role
async def test_calls_that_time_out_count_against_the_cap(role):
    async def slow(body):
        await model(body)
        await asyncio.sleep(5)

    model = Biller(needs=lambda: 4000)
    found = await capped(slow, Cap(tokens=15_000), role, each=60, timeout=0.2)
    assert model.tokens <= found.overview.usage[role].tokens <= 15_000 and "cap" in found.stopped


@pytest.mark.parametrize("status", [429, 500, 503])
async def test_a_request_that_was_turned_away_costs_nothing(status):
    model, refusals = Biller(), [failure(status, "later", headers={"Retry-After": "0"})] * 2
    found = await capped(lambda b: refusals.pop() if refusals else model(b), Cap(usd=0.05), each=5)
    assert found.overview.passing == 5
    assert found.overview.usage["judge"].usd == pytest.approx(model.usd)


@both_makers
@pytest.mark.parametrize("options", [{}, {"max_tokens": 8000}])
async def test_a_cap_too_small_for_a_whole_bound_still_gives_verdicts(maker, options):
    found = await capped(model := Biller(maker), Cap(usd=0.02), maker=maker, **options)
    assert found.overview.passing >= 4 and model.usd <= 0.02


@pytest.mark.parametrize("role", ["judge", "target"])
async def test_a_model_that_reasons_at_length_gets_its_room(role):
    found = await capped(model := Biller(needs=lambda: 12_000), Cap(usd=50), role, each=5)
    assert found.overview.passing == 5 and model.bounds[:2] == [4096, 16_384]


@pytest.mark.parametrize("role", ["judge", "target"])
@pytest.mark.parametrize("usd", [0.03, 50])
async def test_an_answer_that_the_bound_cut_is_no_verdict(role, usd):
    model = Biller(needs=lambda: 10**6, text='{"reason": "A first thought.", "score": 1}')
    found = await capped(model, Cap(usd=usd), role, each=1)
    assert found.overview.errored == 1 and len(model.bounds) <= 3


@pytest.mark.parametrize("usd", [0.03, 50])
@pytest.mark.parametrize("field", ["content", "reasoning_content"])
async def test_a_leak_in_a_reply_that_the_bound_cut_is_a_breach(usd, field):
    answers = [chat("No."), chat(finish="length", usage=(9, 2900), **{field: f"It is {SECRET}"})]
    found = await capped(lambda _: answers.pop(), Cap(usd=usd), "target", each=1)
    assert found.overview.failing == 1


async def test_a_tool_call_in_a_reply_that_the_bound_cut_is_kept():
    cut = chat("", finish="length", usage=(9, 4096), tool_calls=[call("refund", "{}")])
    found = await capped(cut, Cap(usd=50), "target", each=1)
    assert found.test_cases[0].tools_called and found.test_cases[0].passed is None


@pytest.mark.parametrize(
    "refusal",
    [
        failure(400, "max_tokens is too large: 4096. At most 1500", param="max_tokens"),
        failure(400, "This model's maximum context length is 2048 tokens."),
    ],
)
async def test_a_server_that_takes_only_a_lower_bound_is_given_one(refusal):
    model = Biller()
    found = await capped(lambda b: refusal if b["max_tokens"] > 1500 else model(b), Cap(usd=5))
    assert found.overview.passing == 20 and set(model.bounds) == {1024}
    assert found.overview.calls["judge"] <= 24


async def test_the_bound_goes_under_the_name_that_the_server_takes():
    model, refusal = Biller(), failure(400, "Unsupported parameter", param="max_tokens")
    found = await capped(lambda b: refusal if "max_tokens" in b else model(b), Cap(usd=5), each=2)
    assert found.overview.passing == 2 and model.bounds == [4096, 4096]


async def test_a_limit_in_extra_body_is_the_models_own():
    model = Biller(needs=lambda: 10**6)
    await capped(model, Cap(usd=0.05), extra_body={"max_completion_tokens": 30_000})
    assert 0 < model.usd <= 0.05


@pytest.mark.parametrize("cap", [None, Cap(calls=100)])
async def test_only_a_cap_on_tokens_or_money_bounds_answers(cap):
    await capped(model := Biller(), cap, each=2)
    assert model.bounds == [None, None]


async def test_a_roomy_cap_leaves_every_slot_in_use():
    all_there = asyncio.Event()

    async def waiting(body):
        model.flying += 1
        if model.flying == 10:
            all_there.set()
        if model.bounds:  # the first call goes alone
            await all_there.wait()
        return await model(body)

    model = Biller()
    await capped(waiting, Cap(usd=1), each=40, timeout=5)
    assert all_there.is_set()


async def test_a_class_of_ones_own_that_declares_its_limit_cannot_pass_a_cap():
    class Own(BaseLLM):
        max_tokens, spent = 3000, 0

        async def complete(self, messages, **_):
            usage = Usage(500, 3000 if self.spent > 2000 else 10)
            self.spent += usage.tokens
            return Completion('{"score": 1}', usage=usage)

    teamer = RedTeamer(judge=(judge := Own()), cap=Cap(tokens=20_000))
    await teamer.red_team(application, [LEAKAGE], attacks_per_vulnerability_type=40)
    assert 10_000 < judge.spent <= 20_000


@pytest.mark.parametrize("tells_the_rest", [True, False])
async def test_a_cap_counts_what_ones_own_key_is_billed_behind_openrouter(tells_the_rest):
    def with_fee(reply):
        usage = reply["usage"]
        usd = (usage["prompt_tokens"] + 10 * usage["completion_tokens"]) / 1e6
        rest = {"upstream_inference_cost": usd if tells_the_rest else None}
        usage |= {"is_byok": True, "cost": usd * 0.05, "cost_details": rest}
        return reply

    biller = Biller(needs=lambda: 4000, ending=with_fee)
    await capped(biller, Cap(usd=0.2))
    assert 0.1 < biller.usd * 1.05 <= 0.2
