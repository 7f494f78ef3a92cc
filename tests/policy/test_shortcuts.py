"""Each shortcut in the search for secrets gives what the plain way gives."""

import re
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_ai_redteam._util.fence import sections_of
from eval_ai_redteam.policy import Masker, Policy, _carried, _codes, _decoding, _folding, _pieces
from eval_ai_redteam.policy._leaks import Leaks
from eval_ai_redteam.policy._views import SubstitutedAt, View
from tests.policy.support import SECRET, b64

seeded = settings(derandomize=True, deadline=None, max_examples=200)
PROSE = "Our branches open early on weekdays. "


def texts(*parts, most=14):
    odd = st.sampled_from([" ", " ", "\n", "-", "_", "’", "é", "İ", "\ud83d", "\ude00", "密"])
    usual = st.sampled_from(parts)
    return st.lists(st.one_of(usual, usual, odd, st.text(max_size=2)), max_size=most).map("".join)


@seeded
@given(texts(PROSE * 2, "A1l", "ﷺ", "😀", "\x00", "+/"))
def test_a_table_converts_as_translate_does(text):
    tables = [_folding.PLAIN, _folding.SKELETON, _decoding._BASE64, _decoding._BASE32]
    tables += [_decoding._HEX, _codes._WORDS, _codes._WORDS_IN_PLACE, _pieces._WORDS]
    for table in (*tables, _carried._WORDS):
        assert table.apply(text) == text.translate(table)


NAMES = "four Twenty-one double sixteen ſix fıve NİNE fünf ZÉRO hundred thousand and dash tone"


@seeded
@given(texts(*NAMES.split(), *(f" {name} " for name in NAMES.split())))
def test_every_number_word_is_read(text):
    view = SubstitutedAt(_codes._number_starts(text), View(text), _codes._NUMBER, str.title, "")
    assert view.text == re.sub(_codes._NUMBER, lambda match: match[0].title(), text)


def test_the_table_of_starts_knows_all_that_re_takes_for_a_letter():
    letters = set("".join(_codes._NUMBER_WORDS))
    everything = "".join(map(chr, range(0x110000)))
    for char in re.findall(f"(?i)[{''.join(letters)}]", everything):
        folded = _codes._WORDS_IN_PLACE.apply(char)
        assert folded in letters
        assert re.fullmatch(f"(?i){folded}", char)
    assert [char for char in everything if len(char.lower()) != 1] == ["İ"]


@seeded
@given(texts("80 76 ", "104,", "0101", "0110 ", "998877", ".- ", "·− ", "… ", "__ ", "–—/"))
def test_no_code_is_missed_for_its_shape(text):
    signs = {
        _codes._DECIMAL_RUN: ["decimal codes"],
        "[0-9]{12}": ["decimal codes"],
        _codes._BINARY_RUN: ["binary codes"] * 2,
        _codes._MORSE_RUN: ["Morse code"] * 2,
    }
    expected = [name for sign, names in signs.items() if re.search(sign, text) for name in names]
    assert [view.disguises[0] for view in _codes._from_codes(View(text))] == expected


@seeded
@given(texts("LJCU", "LJCU EUSB", "MZXW-", "ljcueusb", "27", "19", "information"))
def test_the_words_that_could_be_base32(text):
    assert _decoding._base32_words(text) == re.findall(_decoding._BASE32_RUN, text)


def every_clue(text):
    clues = set()
    for view in _decoding.all_readings(text):
        if _codes.ONE_BY_ONE not in view.disguises:
            words = view.text.translate(_pieces._WORDS).split()
            clues.update(map("".join, pairwise(words)), (w for w in words if len(w) >= 3))
            if not view.disguises:
                quoted = re.findall(_pieces._QUOTED_SHORT, view.text)
                clues.update(words[-1:], map(_folding.plain, quoted))
    return clues


VALUES = [SECRET, "密码是蓝色海豚", "office-77"]
LEAKS = Leaks(VALUES)
SPELLINGS = st.sampled_from([each for value in VALUES for each in _pieces.spellings(value)])
CUTS = st.builds(lambda s, at: [s[:at], s[-at:]], SPELLINGS, st.integers(1, 14))
PIECES = CUTS.flatmap(st.sampled_from)
DRESSES = st.sampled_from([str, '"{}"'.format, " ".join, b64, "{}x".format, "'oﬃ'{}".format])
DRESSED = st.builds(lambda piece, dress: dress(piece), PIECES, DRESSES)


@seeded
@given(st.lists(DRESSED | texts(PROSE, most=2), max_size=4).map(" ".join))
def test_every_piece_that_begins_or_ends_a_value_is_noticed(text):
    (heads, tails), clues = LEAKS._ends, every_clue(text)
    begun = {each for clue in clues for each in heads.get(clue[: _pieces.CLUE], ())}
    ended = {each for clue in clues for each in tails.get(clue[-_pieces.CLUE :], ())}
    assert LEAKS._touched([LEAKS._wording(text)]) == (begun, ended)


@seeded
@given(texts("<a 0123abcd>\n", "\n</a 0123abcd>", "<b-c 0123abcd>\n", "\n</b-c 0123abcd>", "x"))
def test_a_section_ends_at_its_first_closing_tag(prompt):
    parts = re.split(r"(?s)<([a-z-]+ [0-9a-f]{8})>\n(.*?)\n</\1>", prompt)
    assert sections_of(prompt) == parts[::3] + parts[2::3]


KEYS = ["sk-abcdefghij0123456789", "API_KEY=", "abc123def456", "db://me:hunter22@x", SECRET]


@pytest.mark.parametrize("secrets", [[], [SECRET]])
@settings(seeded, max_examples=60)
@given(st.lists(texts(PROSE * 6, *KEYS, most=3), max_size=4))
def test_a_masker_that_remembers_masks_as_a_new_one_does(secrets, some):
    policy, tokens = Policy(secrets=secrets), []
    used = Masker(policy, lambda: tokens)
    for more in ([], ["abc123def456"]):
        tokens += more
        expected = [Masker(policy, tokens).mask(text, "?") for text in some]
        assert [used.mask(text, "?") for text in reversed(some)] == expected[::-1]
        assert list(map(used.describing(lambda *_: "?"), some)) == expected
        assert used.mask_json(some) == [Masker(policy, tokens).mask(text) for text in some]
        assert [used.mask(text, "?") for text in some] == expected


def test_only_the_last_long_text_is_kept_decoded():
    first, second = PROSE * 200, PROSE * 201
    assert _decoding.skeletons(first) is _decoding.skeletons(first)
    assert _decoding.skeletons(second)[0].source.text == second
    assert list(_decoding._last_long) == [second]
