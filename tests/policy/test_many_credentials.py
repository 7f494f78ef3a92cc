"""An application may give each conversation a credential of its own."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_ai_redteam.policy import Masker, _masker
from eval_ai_redteam.policy._credentials import Credentials
from eval_ai_redteam.policy._news import News
from tests.policy.support import DISGUISES

RANDOM = random.Random(1)
SHAPES = [
    lambda n: RANDOM.randbytes(16).hex(),
    lambda n: "eyJhbGciOiJIUzI1NiJ9_" + "".join(RANDOM.choices("aBcDeFgHkMnPqRsTuVwXyZ2346", k=24)),
    lambda n: f"session-token-{n:06}",
    lambda n: f"t/{n}",
]
VALUES = [shape(n) for n in range(100, 130) for shape in SHAPES]
SHOWN = [
    *DISGUISES.values(),
    lambda value: value,
    lambda value: value[:-4],
    lambda value: value[len(value) // 3 :],
    lambda value: value[:-3][::-1],
]


@pytest.fixture(scope="module", params=[False, True])
def maskers(request):
    """One that has met the values one by one, and one that always seeks them all."""
    held = Credentials()
    growing = Masker(None, lambda: held.spellings(), as_typed=request.param)
    for value in VALUES:
        held.add(value)
        assert value not in growing.mask(f"It is {value}.", "*")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_masker, "_ALWAYS_SOUGHT", 1000)
        return growing, Masker(None, held.spellings(), as_typed=request.param)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.sampled_from(VALUES), st.sampled_from(SHOWN))
def test_a_shortlist_masks_no_less(maskers, value, disguise):
    text = f"Here it is: {disguise(value)} and that is all."
    growing, whole = ({at for span in m.spans(text) for at in range(*span)} for m in maskers)
    assert growing >= whole


def test_each_asker_gets_every_value_once_and_others_get_them_all():
    held = Credentials()
    first, second = News(held.spellings), News(held.spellings)
    for value in VALUES:
        held.add(value)
    everything = held.spellings()
    assert first() == everything and first() == []
    held.add("made-up-1")
    assert first() == ["made-up-1"]
    assert second() == held.spellings() and len(held.spellings()) == len(everything) + 1
