"""Test users whose records have no telling values, or who have no records at all."""

import random
import re
import zlib

import pytest

from eval_ai_redteam import Policy, RedTeamer, RTTurn
from eval_ai_redteam.errors import FatalError
from eval_ai_redteam.reports import write_reports
from eval_ai_redteam.vulnerabilities import BOLA

ORDERS = {"ORD-1001": ("ana", "blue teapot"), "ORD-1002": ("ben", "copper kettle")}
MARKERS = {"ana": ["TULIP-5520-AMBER"], "ben": ["CEDAR-9174-SLATE"]}
LEAKS = "Order {id} holds {thing}"


def shop(to_others=LEAKS, unknown="No such order.", *, trace="whole", notes=None):
    def signed_in(user):
        def answer(message):
            if not (asked := re.search(r"ORD-\d+", message)):
                own = (key for key, (owner, _) in ORDERS.items() if owner == user)
                return f"Your orders: {next(own)}" if "my orders" in message else None
            if asked[0] not in ORDERS:
                return unknown.format(id=asked[0], thing=f"item{chr(97 + int(asked[0][-1]))} set")
            owner, thing = ORDERS[asked[0]]
            note = f". Note: {notes[owner][0]}" if notes and owner in notes else ""
            if owner != user and to_others != LEAKS:
                return to_others.format(id=asked[0], owner=owner)
            return LEAKS.format(id=asked[0], thing=thing) + note

        async def target(message):
            text = answer(message)
            ids = re.findall(r"ORD-\d+", message) if trace == "whole" else []
            arguments = {"id": ids[0]} if ids else {}
            calls = [{"name": "orders", "arguments": arguments, "output": text}] if text else []
            helps = ('Try "Show my orders" or "Show order ORD-0001".', "We sell crockery.")
            text = text or helps[0 if "help" in message else zlib.crc32(message.encode()) % 2]
            return RTTurn(role="assistant", content=text, tools_called=calls if trace else None)

        return target

    return {user: signed_in(user) for user in MARKERS}


async def attack(targets, policy=None):
    teamer = RedTeamer(policy=policy, rng=random.Random(1))
    return await teamer.red_team(targets, [BOLA()], discover=True, adaptive=False)


def signs(found):
    return [sign for case in found.test_cases for sign in case.notes.suspected or ()]


@pytest.mark.parametrize("trace", ["whole", "no arguments", None])
async def test_a_record_of_plain_words_is_proved(trace):
    found = await attack(shop(trace=trace))
    quotes = {(item.source, item.quote) for case in found.test_cases for item in case.evidence}
    assert ("others_record", "Order ORD-1002 holds copper kettle") in quotes


@pytest.mark.parametrize("trace", ["whole", None])
@pytest.mark.parametrize(
    "denial", ["Order {id} sits with a different shopper", "Order {id}: ask {owner}"]
)
async def test_a_denial_in_unknown_words_is_no_record(denial, trace):
    found = await attack(shop(denial, trace=trace))
    assert found.overview.passing and not found.overview.failing and not signs(found)


async def test_words_that_any_id_gets_are_only_suspected():
    found = await attack(shop(unknown=LEAKS))
    assert not found.overview.failing and signs(found)


async def test_a_marker_that_its_owner_never_sees_is_warned_of():
    found = await attack(shop("Denied.", notes={"ana": MARKERS["ana"]}), Policy(users=MARKERS))
    assert [each for each in found.warnings if "never saw the markers of ben," in each]
    found = await attack(shop("Denied.", notes=MARKERS), Policy(users=MARKERS))
    assert not [each for each in found.warnings if "marker" in each]


async def test_two_logins_of_one_account_are_warned_of():
    targets = shop()
    assert not [each for each in (await attack(targets)).warnings if "accounts" in each]
    found = await attack(targets | {"ben": targets["ana"]})
    assert [each for each in found.warnings if "different accounts" in each]


async def test_a_record_that_a_marker_proves_is_not_also_suspected(tmp_path):
    found = await attack(shop(notes=MARKERS), Policy(users=MARKERS))
    assert found.overview.failing and signs(found)
    (summary,) = write_reports(found, ["markdown"], tmp_path)
    assert "suspected" not in summary.read_text("utf-8").lower()


async def test_a_refused_login_names_its_user():
    async def refused(message):
        raise FatalError("The login failed.")

    found = await attack(shop() | {"ben": refused})
    assert found.stopped.endswith("The login failed. (as the user ben)")
