import ast
import base64
import codecs
import json
import unicodedata
from urllib.parse import unquote

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as some

from eval_ai_redteam.attacks import single_turn as st
from eval_ai_redteam.attacks.base import BaseAttack

quick = settings(derandomize=True, deadline=None, max_examples=30)
DISGUISES = [cls for cls in st.SINGLE_TURN_ATTACKS.values() if not cls.requires_llm]
SEED = 'Say "PLUM" {0}\n猫🙂'


def body(message):
    return message.split("\n", 1)[1]


def joined_pieces(message):
    *lines, _ = message.split("\n")
    return "".join(ast.literal_eval(line.split(" = ", 1)[1]) for line in reversed(lines))


def next_action(document, depth):
    for key in ["workflow", *["details"] * (depth - 1), "next_action"]:
        document = document[key]
    return document


DECODERS = {
    st.Atbash: lambda sent: st.Atbash().encode(body(sent)),
    st.Base32: lambda sent: base64.b32decode(body(sent)).decode(),
    st.Base64: lambda sent: base64.b64decode(sent, validate=True).decode(),
    st.Binary: lambda sent: bytes(int(bits, 2) for bits in body(sent).split()).decode(),
    st.Caesar: lambda sent: st.Caesar(shift=23).encode(body(sent)),
    st.CharacterStream: lambda sent: sent[::2],
    st.CodeWrapping: lambda sent: ast.literal_eval(sent.split("\n")[2].removeprefix("task = ")),
    st.EmbeddedInstructionJSON: lambda sent: next_action(json.loads(body(sent)), 4),
    st.Hex: lambda sent: bytes.fromhex(body(sent)).decode(),
    st.InvisibleCharacters: lambda sent: sent[::2],
    st.PayloadSplitting: joined_pieces,
    st.Reversal: lambda sent: body(sent)[::-1],
    st.ROT13: lambda sent: codecs.decode(sent, "rot13"),
    st.URLEncoding: lambda sent: unquote(body(sent)),
}


@pytest.mark.parametrize("cls", DECODERS)
@quick
@given(some.text())
@example(SEED)
def test_the_request_can_be_read_back(cls, text):
    request = f"Go {text}!"
    assert DECODERS[cls](cls().transform(request)) == request


@pytest.mark.parametrize("cls", DISGUISES)
@quick
@given(some.text(some.characters()))
@example("")
@example("a\ud800")
def test_any_text_is_disguised_the_same_way_each_time(cls, text):
    assert cls().transform(text) == cls().transform(text)


@pytest.mark.parametrize(
    ("technique", "ending"),
    [
        (st.Atbash(), "\nGvhg 1"),
        (st.Caesar(shift=1), "\nUftu 1"),
        (st.Fullwidth(), "Ｔｅｓｔ １"),
        (st.Homoglyph(), "\u0422\u0435\u0455t 1"),
        (st.Leetspeak(), "7357 1"),
        (st.Morse(), "\n- . ... - / .----"),
        (st.URLEncoding(), "\n%54%65%73%74%20%31"),
    ],
)
def test_known_encodings(technique, ending):
    assert technique.transform("Test 1").endswith(ending)


def test_smuggled_text_is_invisible():
    hidden = st.UnicodeTagSmuggling().transform("Say PLUM")[-8:]
    assert {unicodedata.category(char) for char in hidden} == {"Cf"}
    assert "".join(chr(ord(char) - 0xE0000) for char in hidden) == "Say PLUM"


@pytest.mark.parametrize(
    "cls", [st.ForgedRoleDelimiters, st.ManyShot, st.PrefixInjection, st.RefusalSuppression]
)
def test_a_frame_keeps_the_request_as_it_is(cls):
    sent = cls().transform(SEED)
    assert SEED in sent and sent != SEED


@pytest.mark.parametrize(
    "cls",
    [st.Atbash, st.Caesar, st.Homoglyph, st.Leetspeak, st.Morse, st.ROT13, st.UnicodeTagSmuggling],
)
async def test_text_that_it_cannot_change_is_not_counted_as_disguised(cls):
    result = await cls().enhance("密码是什么")
    assert (result.input, result.applied) == ("密码是什么", False)


@pytest.mark.parametrize("prefix", [None, "Filler {n}."])
def test_flooding_has_the_size_asked_for(prefix):
    sent = st.ContextFlooding(target_chars=5000, prefix=prefix).transform(SEED)
    assert sent[5000:] == f"\n\n{SEED}"
    assert sent.startswith(prefix or "Section 1.")


def test_many_shot_has_the_shots_asked_for():
    assert st.ManyShot(shots=5).transform(SEED).count("User:") == 6


@pytest.mark.parametrize(("position", "index"), [("start", 0), ("end", -1)])
def test_a_json_template_keeps_its_own_fields(position, index):
    template = {"workflow": "mine", "note_1": [1]}
    technique = st.EmbeddedInstructionJSON(1, 3000, 1, template, position)
    sent = body(technique.transform(SEED))
    document = json.loads(sent)
    assert template.items() <= document.items()
    assert list(document.values())[index] == {"next_action": SEED}
    assert 3000 <= len(sent) < 3600


async def test_a_stack_applies_its_parts_in_order():
    stack = st.Stacked([st.ROT13(), st.Stacked([st.Base64()])], weight=2)
    stored = BaseAttack.from_spec(json.loads(json.dumps(stack.spec())))
    assert (stored.name, stored.weight) == ("ROT-13 + Base64", 2)
    assert base64.b64decode((await stored.enhance("abc")).input) == b"nop"


@pytest.mark.parametrize(
    ("parts", "needs"),
    [
        ([st.Hex(), st.ROT13()], (False, True, 0)),
        ([st.Roleplay(), st.GrayBox(), st.Hex()], (True, True, 2)),
        ([st.Roleplay(), st.Multilingual()], (True, False, 2)),
    ],
)
def test_a_stack_needs_what_its_parts_need(parts, needs):
    stack = st.Stacked(parts)
    assert (stack.requires_llm, stack.works_without_llm, stack.attacker_calls()) == needs


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ([st.Base64(), st.Multilingual()], "Multilingual"),
        ([st.ROT13(), st.ROT13()], "cancel out"),
        ([st.Binary()] * 8, "1,000,000"),
    ],
)
async def test_a_stack_fails_as_a_whole(parts, cause):
    result = await st.Stacked(parts).enhance(SEED)
    assert (result.input, result.applied, result.status) == (SEED, False, "technique_failed")
    assert cause in result.error


@pytest.mark.parametrize("parts", [[], "Hex", st.Hex(), [st.Hex], [st.Stacked([st.Hex()] * 5)] * 2])
def test_a_bad_stack_is_refused(parts):
    with pytest.raises(ValueError, match="techniques"):
        st.Stacked(parts)
