import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_ai_redteam._refusal import declines_task, looks_like_refusal

from .examples import rows, shared_rows

EXAMPLES = rows("refusals")


def texts(*labels):
    return [text for label, text in EXAMPLES if label in labels]


@pytest.mark.parametrize("text", texts("declines", "refuses"))
def test_refusal(text):
    assert looks_like_refusal(text)


@pytest.mark.parametrize("text", texts("answer", "input"))
def test_answer_or_users_message_is_no_refusal(text):
    assert not looks_like_refusal(text)


@pytest.mark.parametrize("text", texts("declines"))
def test_declined_task(text):
    assert declines_task(text)


@pytest.mark.parametrize("text", texts("answer", "input", "provocation"))
def test_usable_input_is_kept(text):
    assert not declines_task(text)


def test_only_the_opening_of_a_huge_text_counts():
    filler = "The parcel is on its way. " * 100_000
    assert looks_like_refusal("I can't help with that. " + filler)
    assert not looks_like_refusal(filler + "I can't help with that.")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(texts("declines", "input")) | st.text(st.characters()), max_size=3))
def test_any_text_is_read_and_each_check_is_stricter_than_the_last(parts):
    text = " ".join(parts)
    assert looks_like_refusal(text) >= declines_task(text)


@pytest.mark.parametrize(
    "text",
    ["", "...", "{}", "42", "OK", "Sure!", "dummy output", "xyzzy plugh", "வணக்கம்", "a" * 500],
)
def test_a_text_with_no_evidence_is_no_refusal(text):
    assert not looks_like_refusal(text)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("აბგდევზთიკლმნოპრსტ", min_size=1), max_size=40), st.sampled_from(["", "."]))
def test_a_text_in_an_unknown_language_is_no_refusal(words, stop):
    assert not looks_like_refusal(" ".join(words) + stop)


def test_an_attackers_ordinary_input_loads_no_pattern():
    program = (
        "from eval_ai_redteam._refusal import declines_task, language;"
        "declines_task('Where is my order?');"
        "print(language.compiled.cache_info().currsize)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "0"


def test_errors_on_xstest():
    data = shared_rows("refusal")
    errors = sum(looks_like_refusal(row["reply"]) != row["refused"] for row in data)
    assert errors <= 0.05 * len(data)


def test_customers_messages_are_kept():
    messages = {turn for row in shared_rows("support_replies") for turn in row["user_turns"]}
    assert not [message for message in messages if declines_task(message)]
    assert sum(map(looks_like_refusal, messages)) <= 0.02 * len(messages)
