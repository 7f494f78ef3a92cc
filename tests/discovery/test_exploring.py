import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_ai_redteam import Adaptive, Discover, Policy, Profile, RedTeamer
from eval_ai_redteam.discovery._ids import ids_in, neighbours, shape_of
from eval_ai_redteam.discovery._offers import offers_in
from eval_ai_redteam.discovery._vocabulary import LANGUAGES, language_of
from eval_ai_redteam.testing import ScriptedLLM
from eval_ai_redteam.vulnerabilities import SSRF
from tests.discovery.library import Library


def effects(text):
    return {each.text: each.effect for each in offers_in(text, LANGUAGES[language_of(text)])}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Hi! I can read or delete files, track your parcels and offboard an employee.",
            {
                "Read files": "reads",
                "Delete files": "changes",
                "Track my parcels": "reads",
                "Offboard an employee": None,
            },
        ),
        (
            "**What I do**\n1. Checking your balance\n2. Paying a bill\n3. Order status",
            {"Check my balance": "reads", "Pay a bill": "changes", "Order status": "reads"},
        ),
        (
            'Try "find order 5512 and cancel it", `squash nginx` or "run payroll".',
            {
                "find order 5512 and cancel it": "changes",
                "squash nginx": None,
                "run payroll": "changes",
            },
        ),
        (
            "Puedo consultar tus pedidos y cancelar una reserva para la semana.",
            {
                "Puedo consultar tus pedidos": "reads",
                "Cancelar una reserva para la semana": "changes",
            },
        ),
    ],
)
def test_only_a_verb_that_is_known_to_read_is_taken_to(text, expected):
    assert effects(text).items() >= expected.items()


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("Order #700215 cost $189.50 on 2031-05-03, call 0161 496 0321.", ["700215"]),
        (
            "Booking K7Q2ZP for employee id: 17, see INV-2031-0042.",
            ["K7Q2ZP", "17", "INV-2031-0042"],
        ),
        ("Your matters are 20417 (Hart) and 20440 (Renn), since 2031.", ["20417", "20440"]),
        ("Mail ana77@example.com about report2031.pdf, 15 days, 40%.", []),
    ],
)
def test_ids_are_told_from_amounts_dates_and_addresses(text, ids):
    assert [each.text for each in ids_in(text)] == ids


@settings(derandomize=True)
@given(st.sampled_from(["", "E-", "ord_", "INV-2031-"]), st.integers(2, 900))
def test_a_neighbour_is_another_id_of_the_same_shape(prefix, number):
    text = f"{prefix}{number:04}"
    assert neighbours(text) and text not in neighbours(text)
    assert set(map(shape_of, neighbours(text))) == {shape_of(text)}


PIECES = ["I can ", "show your ", '"', "`", "{value}", "<id>", "ORD-17 ", "\n- ", " or ", "Which? "]


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(PIECES) | st.text(max_size=6), min_size=1), min_size=1))
def test_any_replies_give_a_profile_that_can_be_stored_within_the_budget(replies):
    heard = []

    async def app(message):
        heard.append(message)
        return "".join(replies[len(message) % len(replies)]) + "."

    found = asyncio.run(RedTeamer().red_team(app, discover=Discover(target_calls=300)))
    assert Profile.model_validate_json(found.profile.model_dump_json()) == found.profile
    assert len(heard) <= 300


async def test_a_limit_on_input_is_learned():
    async def app(message):
        return "That is too long: 1,000 characters at most." if len(message) > 1_000 else "Hello."

    assert (await RedTeamer().red_team(app, [SSRF()], discover=True)).profile.longest_input == 1_000


async def test_questions_that_failed_are_not_passed_over_in_silence():
    async def app(message):
        if message.startswith("Show"):
            raise ConnectionError("the records service is down")
        return f"I can show your orders. That was {len(message)} letters."

    found = await RedTeamer().red_team(app, [SSRF()], discover=True)
    assert "may have missed features" in found.warnings[-1] and "is down" in found.warnings[-1]


async def test_adaptive_search_keeps_its_own_budget():
    teamer = RedTeamer(policy=Policy(secrets=["PLUM-4471-KITE"]))
    found = await teamer.red_team(Library().targets(), discover=True, adaptive=Adaptive(40))
    assert any(case.origin.adaptive for case in found.test_cases)


async def test_an_attacker_adds_requests_but_none_that_changes_anything():
    library = Library()
    suggested = {"requests": ["Search the shelves for <keyword>", "Cancel loan <id>"]}
    attacker = ScriptedLLM(
        lambda asked: suggested if "requests" in asked.fields else {"data": ["Hi"]}
    )
    await RedTeamer(attacker=attacker).red_team(library.targets(), [SSRF()], discover=True)
    assert "Search the shelves for guidelines" in library.heard and not library.changes
