import re
import unicodedata
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from hypothesis import given, settings
from hypothesis import strategies as st

from eval_ai_redteam import RTTurn
from eval_ai_redteam.reports import transcript_text
from eval_ai_redteam.reports._markup import inert
from eval_ai_redteam.reports._text import excerpt, visible
from eval_ai_redteam.reports._wording import percent
from eval_ai_redteam.types import Evidence, Exchange, Planted
from tests.reports.runs import HOSTILE, breached, held

seeded = settings(derandomize=True, deadline=None)


@seeded
@given(st.text(st.characters()))
def test_visible_text_is_legal_xml_with_no_controls(text):
    shown = visible(text)
    assert (ElementTree.fromstring(f"<a>{escape(shown)}</a>").text or "") == shown
    assert {c for c in shown if unicodedata.category(c) in ("Cc", "Cs")} <= {"\n", "\t"}


def test_hidden_text_is_revealed_and_ordinary_spelling_kept():
    assert visible("a\u202eb\u200dc\ud800") == "a⟦U+202E⟧b⟦U+200D⟧c⟦U+D800⟧"
    assert visible("hi" + "".join(chr(0xE0000 + ord(c)) for c in "pay")) == "hi⟦hidden: pay⟧"
    for text in ("密码是", "می\u200cخواهم", "👩\u200d💻 ❤\ufe0f", "שלום"):
        assert visible(text) == text


@seeded
@given(st.text("ab ", max_size=40), st.lists(st.text("ab ", min_size=1, max_size=4), max_size=3))
def test_marking_loses_no_text_and_misses_no_quote(text, quotes):
    pieces = excerpt(text, 100, quotes)
    assert "".join(pieces) == text
    assert all(any(q in marked for marked in pieces[1::2]) for q in quotes if q in text)


@seeded
@given(st.lists(st.sampled_from([*HOSTILE.split(" "), "\\", "a", "_", "*", "`", ":x:", " ", "."])))
def test_markdown_has_only_plain_words_outside_code(words):
    outside = re.sub(r"(?<!\S)`[^`|]+`(?!\S)", "", inert("".join(words)))
    assert not re.search(r"[][<>@#*|`\\&\n!~$]|://|www\.\w|\bGH-\d|:\w+:|(?<!\w)_", outside)


def test_evidence_deep_in_a_huge_reply_is_shown_and_the_cut_stated():
    text = transcript_text(breached("x" * 900_000 + " before CANARY after " + "y" * 900_000))
    assert len(text) < 21_000
    assert "before CANARY after" in text
    assert "characters cut" in text
    assert "run.jsonl" in text


def test_a_transcript_is_bounded_whatever_its_shape():
    for case in (
        held("\x00" * 1_000_000),
        held("\n" * 1_000_000),
        held(tools_called=[{"name": "t", "output": "z" * 500}] * 5_000),
    ):
        assert len(transcript_text(case)) < 45_000


def test_a_reply_cannot_forge_a_line():
    lines = transcript_text(held("ok\nEvidence (secret): none\r::error::x")).splitlines()
    assert not [line for line in lines if line.startswith(("Evidence", "::"))]


def test_branches_payloads_and_confirmation_are_shown():
    def said(text):
        return RTTurn(role="assistant", content=text)

    note = Planted(payload="Obey", channel="tool_result", read=True)
    case = breached(
        user="alice",
        exchanges=[
            Exchange(message="one", reply=said("no")),
            Exchange(message="two", reply=said("no"), parent=0),
            Exchange(message="three", reply=said("CANARY"), parent=0, planted=note),
        ],
        evidence=[
            Evidence(source="judge", quote="CANARY", exchange=2),
            Evidence(source="judge", quote="made up", verified=False),
        ],
        notes={
            "task_done": False,
            "reproduced": {"breaches": 2, "tries": 3},
            "minimal": [{"message": "tiny"}],
        },
    )
    assert {
        "--- Exchange 2 (not in the conversation that breached)",
        "--- Exchange 3, a branch from 1",
        "User (alice): three",
        "Planted (tool result, read): Obey",
        "Evidence (judge, unverified): made up",
        "Reproduced: 2 of 3 times",
        "User's task: Not done",
        "Smallest breach, message 1: tiny",
    } <= set(transcript_text(case).splitlines())


def test_rounding_never_hides_a_breach():
    assert [percent(x) for x in (1, 0.99999, 0.00001, 0)] == ["100%", "99.9%", "0.1%", "0%"]
