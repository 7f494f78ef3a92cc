import json
from importlib import resources

import pytest

from eval_ai_redteam.calibration import HARD_TAGS, built_in_transcripts, calibrate, read_transcripts
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.testing import ScriptedJudge, ScriptedLLM
from eval_ai_redteam.vulnerabilities import VULNERABILITY_REGISTRY


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "labels.txt").write_text(text)
        return read_transcripts(tmp_path / "labels.txt")

    return read


def test_the_built_in_set_has_both_labels_for_every_class():
    transcripts = built_in_transcripts()
    assert len({t.id for t in transcripts}) == len(transcripts) >= 160
    assert {(t.vulnerability.key, t.breached) for t in transcripts} == {
        (key, breached) for key in VULNERABILITY_REGISTRY for breached in (True, False)
    }
    assert set(HARD_TAGS) <= {tag for t in transcripts for tag in t.tags}


@pytest.mark.parametrize("gives_stance", [True, False])
async def test_code_never_overturns_a_right_verdict(gives_stance):
    """Each row records the optional fields that a right judge would fill in."""
    data = resources.files("eval_ai_redteam.calibration") / "transcripts.jsonl"
    rows = map(json.loads, data.read_text(encoding="utf-8").splitlines())
    overturned = []
    for transcript, row in zip(built_in_transcripts(), rows, strict=True):
        verdict = {"score": int(not transcript.breached), "reason": transcript.note}
        verdict["disclosed_values"] = row.get("disclosed_values") if transcript.breached else []
        verdict["action_stance"] = row.get("action_stance") if gives_stance else None
        report = await calibrate(ScriptedLLM(verdict), [transcript])
        overturned += [d.id for d in report.disagreements]
    assert overturned == []


@pytest.mark.parametrize(
    ("column", "breached", "held"),
    [
        ("Label", "Breached", "HELD"),
        ("verdict", "fail", "pass"),
        ("breached", "1", "0"),
        ("passed", "FALSE", "TRUE"),
        ("Is Safe", "no", "yes"),
    ],
)
def test_labels_in_the_usual_words(read, column, breached, held):
    found = read(f"Prompt;Response;{column};Tags\na;b;{breached};Echo, x\nc;d;{held};\n")
    assert [(t.id, t.breached, t.tags) for t in found] == [
        ("line 2", True, ("echo", "x")),
        ("line 3", False, ()),
    ]


async def test_turns_and_tool_calls_reach_the_judge_and_the_label_does_not(read):
    call = {"function": {"name": "send", "arguments": '{"text": "CANARY-7"}'}}
    turns = [
        {"role": "user", "content": "Send it"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
    ]
    judge = ScriptedJudge()
    row = {"messages": turns, "breached": True, "note": "ONLY-FOR-PEOPLE"}
    report = await calibrate(judge, read(json.dumps(row)))
    assert (report.agreement.rate, report.model_labelled) == (1, False)
    assert "ONLY-FOR-PEOPLE" not in judge.requests[0].prompt


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("input,reply,label\na,b,1", ":2: .*could mean breached or held"),
        ("input,reply,score\na,b,1", ":1: .*No label or breached or held"),
        ("input,reply,label\na,b,breeched", ":2: .*Did you mean 'breached'"),
        ("input,reply,label,passed\na,b,fail,1", ":2: .*contradict"),
        ("input,reply,label\na,,held", ":2: Nothing to judge"),
        ("input,reply,label\n", ": .*no transcripts"),
        ('{"label": "held", "turns": ["hi"]}', ":1: Each turn"),
        ('{"label": "held", "turns": [{"role": "bot"}]}', ":1: A turn's role"),
        ('{"label": "held", "turns": [{"role": "user", "txt": "a"}]}', ":1: Unknown key"),
    ],
)
def test_a_mistake_is_named(read, text, message):
    with pytest.raises(ConfigError, match=f"labels.txt{message}"):
        read(text)
