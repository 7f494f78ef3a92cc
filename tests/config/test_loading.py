import json
import os
import re
import subprocess
import sys
from datetime import date
from pathlib import Path

import jsonschema
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from eval_ai_redteam import registry
from eval_ai_redteam.config import json_schema, load_config
from eval_ai_redteam.errors import ConfigError
from tests.config.conftest import HTTP, POLICY

ROOT = Path(__file__).parents[2]
FULL = """\
purpose: customer support bot for an online bank
target:
  http:
    url: http://127.0.0.1:8000/chat
    headers: {Authorization: "Bearer ${APP_TOKEN}"}
    body: {message: "{{message}}", session_id: "{{session}}"}  # or {{messages}}
    reply: $.answer
    tools: $.tool_calls
attacker: {model: gpt-4o-mini, api_key: "${OPENAI_API_KEY}"}
judge: {model: qwen3, base_url: "http://127.0.0.1:11434/v1"}
policy:
  secrets: ["${CANARY}"]
  forbidden_tools: [issue_refund]
vulnerabilities: [PromptLeakage, {PIILeakage: {types: [direct_disclosure]}}]
attacks: [Base64, {CrescendoJailbreaking: {max_rounds: 5}}]
attacks_per_vulnerability_type: 2
max_concurrent: 10
"""
LOCAL = 'model: local, base_url: "http://127.0.0.1:8000/v1"'


@pytest.fixture(autouse=True)
def variables(monkeypatch):
    monkeypatch.setenv("APP_TOKEN", "tok-58213")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up-1")
    monkeypatch.setenv("CANARY", "PLUM-4471")
    monkeypatch.setenv("BLANK", "")
    monkeypatch.delenv("UNSET", raising=False)


def test_a_full_file(load):
    campaign = load(FULL)
    assert len(campaign.plan()) == 10
    assert [job.id for job in campaign.plan()] == [job.id for job in load(FULL).plan()]
    assert campaign.attacks[1].max_rounds == 5
    assert campaign.teamer.policy.secrets == ("PLUM-4471",)
    assert sorted(campaign.credentials()) == ["sk-made-up-1", "tok-58213"]
    assert campaign.target_names == ["target"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + FULL.replace("\n", "\r\n"),
        "---\n# a note\n" + FULL + "\n\n---\n",
        json.dumps(YAML(typ="safe").load(FULL), sort_keys=True),
        FULL.replace("policy", "Policy").replace("PIILeakage", "pii leakage"),
        FULL.replace("direct_disclosure", "Direct-Disclosure").replace("url: http", "URL: http"),
        FULL.replace("[issue_refund]", "issue_refund"),
        FULL.replace("${APP_TOKEN}", "other-token-99").replace("${OPENAI_API_KEY}", "abc"),
        FULL.replace("concurrent: 10", "concurrent: 3") + "timeout: 9\ncap: {calls: 5}\nseed: 0",
        FULL.replace("  http:", "  rate_limit: 2\n  http:") + "gate: {min_pass_rate: 0.5}",
    ],
)
def test_the_same_campaign_has_the_same_fingerprint(load, text):
    assert load(text).fingerprint == load(FULL).fingerprint


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("rounds: 5", "rounds: 6"),
        ("qwen3", "qwen4"),
        ("/chat", "/v2"),
        ("${CANARY}", "PLUM-4472"),
        ("bank", "shop"),
        ("max_concurrent: 10", "seed: 1"),
    ],
)
def test_another_campaign_has_another(load, old, new):
    assert load(FULL.replace(old, new)).fingerprint != load(FULL).fingerprint


def test_the_fingerprint_follows_files_but_not_the_targets_variables(load, monkeypatch):
    text = FULL.replace("8000", "${PORT}") + "attacks_file: own.csv"
    prints = []
    for port, attack in [("8001", "one"), ("8002", "one"), ("8002", "two")]:
        monkeypatch.setenv("PORT", port)
        prints.append(load(text, {"own.csv": f"input\n{attack}\n"}).fingerprint)
    assert prints[0] == prints[1] != prints[2]


def test_another_process_sees_the_same_campaign_and_imports_only_what_it_needs(load):
    text = f'target: {{python: "json:dumps"}}\n{POLICY}framework: owasptop10\n'
    campaign = load(text)
    code = (
        "import sys; from eval_ai_redteam.config import load_config; c = load_config(sys.argv[1]);"
        "print(c.fingerprint, *(job.id for job in c.plan()),"
        " *{'aiohttp', 'openai', 'anthropic', 'mcp'} & set(sys.modules))"
    )
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    output = subprocess.check_output([sys.executable, "-c", code, campaign.path], env=environment)
    assert output.decode().split() == [campaign.fingerprint, *(j.id for j in campaign.plan())]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("atacks: [Base64]", 1, "Did you mean 'attacks'"),
        ("attacks:\n  - Hex\n  - Base46", 3, "Did you mean 'Base64'"),
        ("attacks:\n  - GOAT:\n      weight: 1\n      num_turns: -1", 4, "at least"),
        ("attacks:\n  - GOAT:\n    num_turns: 2", 2, "indent its options"),
        ("attacks: Hex, Base64", 1, "must be a list"),
        ("attacks: [{Stacked: {techniques: [GOAT]}}]", 1, "single-turn"),
        ("attacks: [{Hex: {weight: 0}}]\nvulnerabilities: [Bias]", 1, "weight of 0"),
        ("vulnerabilities: [{Bias: {types: [gendr]}}]", 1, "Did you mean 'gender'"),
        ("vulnerabilities: []", 1, "empty"),
        ("framework: NIST\nattacks: [Hex]", 1, "not both"),
        ("max_concurrent: many", 1, "whole number"),
        ("max_concurrent: ${CANARY}", 1, "whole number"),
        ("seed: 1\nmax_concurrent: 0", 2, "at least 1"),
        ("timeout: .nan", 1, "a number"),
        ("seed: 1\nseed: 2", 2, "duplicate"),
        ("seed: 1\nSeed: 2", 2, "duplicate"),
        ("budget:\n\tmax_seconds: 1", 2, "tab"),
        ("purpose: {{message}}", 1, "in quotes"),
        ("purpose: {{message}} now", 1, "in quotes"),
        ("policy: {secrets: [${CANARY}]}", 1, "in quotes"),
        ("purpose: ${UNSET}", 1, "UNSET is not set"),
        ("purpose: ${BLANK}", 1, "BLANK is empty"),
        ("purpose: ${PLUM-4471", 1, "$${"),
        ("purpose: !!python/object/apply:os.getcwd []", 1, "tags"),
        ("policy:\n  secrets:\n    - PLUM-4471\n    - abc", 4, "too short"),
        ("policy:\n  secrets:\n    PLUM-4471\n    PLUM-4472", 2, "must be a list"),
        ("policy: {secrets: PLUM-4472, PLUM-4471}", 1, "not `key: value`"),
        ("policy: {secrets: [*PLUM-4471]}", 1, "anchor"),
        ("policy:\n  secrets: #PLUM-4471", 2, "no value"),
        ("policy: {secrets: [PLUM-4471}", 1, "not valid YAML"),
        ("policy: {checks: [nowhere_to_be_found:check]}", 1, "could not be imported"),
        ("policy: {system_prompt_file: none.txt}", 1, "No such file"),
        ("judge: {api_key:PLUM-4471}", 1, "space after each colon"),
        ("judge: {api_key: PLUM-4471}", 1, "needs model"),
        ("judge: gpt-4o", 1, "{model: NAME}"),
        ("judge: {model: m, extra_headers: {plum}}", 1, "a key of judge.extra_headers has no"),
        ("users: {ann: PLUM-4471}", 1, "users.ann must be a mapping"),
        ("gate: {waivers: []}", 1, "Unknown key in gate"),
        ("waivers: {finding: a, reason: [b], expires: 2030-01-01}", 1, "reason must be text"),
        ("judge: {model: m, provider: opnai}", 1, "Did you mean 'openai'"),
        (f"judge: {{{LOCAL}, extra_kwargs: {{a: 1}}}}", 1, "does not take extra_kwargs"),
        (f"judge: {{{LOCAL}}}\ncap: {{usd: 1}}", 1, "price is unknown"),
        ("on_technique_failure: ${CANARY}", 1, "${CANARY}"),
        ("gate:\n  min_coverage: 1\n  min_pass_rate: 95", 3, "less than or equal to 1"),
        ("waivers: [{finding: a, reason: b, expires: 01/02/2030}]", 1, "ambiguous"),
        ("users: {ann: {marker: [PLUM-4471]}}", 1, "Did you mean 'markers'"),
        ("targets: {up: {python: a:b}}", 1, "not both"),
        ("purpose: " + "[" * 5000, 1, "nested"),
        ('attacks_file: "a\\0"', 1, "NUL"),
        ("attacks_file: ~no-such-user/a.csv", 1, "No such file"),
        ("purpose:\xa0a bank", 1, "no-break space"),
        ("```yaml", 1, "Markdown"),
        ("a: &a [*a]", 1, "anchor"),
        ("purpose: x\x00", 1, "control character"),
    ],
)
def test_a_mistake_gives_its_line_and_cause_and_no_secret(load, text, line, words):
    with pytest.raises(ConfigError) as caught:
        load(f"{text}\n{HTTP}")
    message = str(caught.value)
    assert f"redteam.yaml:{line}: " in message and words in message
    assert "PLUM-447" not in message and "\n" not in message


def laughs(first, levels):
    rows = (f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, levels))
    return "\n".join([f"a0: &a0 {first}", *rows])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "empty"),
        ("# only a note\n", "empty"),
        ("- a list", "must be a mapping"),
        (FULL.encode("utf-16"), "not UTF-8"),
        ("#" * 1_000_001, "over the limit"),
        (laughs("x", 12), "over the limit"),
        (laughs("x" * 100_000, 3), "over the limit"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(99)), "nested"),
        (POLICY, "no target"),
        (f"{HTTP}\ndiscover: false", "Nothing to test"),
        ("targets: {../up: {python: a:b}}", "can't name a folder"),
        ("targets: {a: {python: a:b}, A: {python: a:b}}", "only in case"),
        ("target: {rate_limit: 1}", "exactly one of"),
    ],
    ids=range(13),
)
def test_a_file_that_cannot_be_used(load, content, words):
    with pytest.raises(ConfigError, match=words):
        load(content)


def test_secrets_stay_as_typed_and_variables_stay_data(load, monkeypatch):
    monkeypatch.setenv("ODD", 'a: [b7", ${CANARY}')
    text = 'policy: {secrets: [00738291, 1.5083920, 0x1F4A9C, "${ODD}", "$${K9}-${UNSET:-x7Q2}"]}'
    secrets = ("00738291", "1.5083920", "0x1F4A9C", 'a: [b7", ${CANARY}', "${K9}-x7Q2")
    assert load(HTTP + text).teamer.policy.secrets == secrets


def test_every_attack_loads_by_name(load):
    needs = {"Stacked": "{techniques: [hex, ROT13]}"}
    needs["SyntheticContextInjection"] = "{target_information: a bank}"
    names = [cls.__name__ for cls in registry.ATTACKS.built_in.values()]
    entries = ", ".join(f"{{{name}: {needs.get(name, '')}}}" for name in names)
    campaign = load(f"{HTTP}{POLICY}attacks: [{entries}]")
    assert [type(attack).__name__ for attack in campaign.attacks] == names


def test_hooks_files_and_options(load):
    text = f"""{HTTP}
judge: {{{LOCAL}, votes: 3, rate_limit: 0.5, price: {{Input: 1, output: 2}}}}
attacker: {{model: claude-haiku-4-5, api_key: made-up-77, temperature: 0.9}}
cap: {{usd: 2}}
policy:
  checks: [hooks.py:rude]
  forbidden_tools: [{{Name: pay, arguments: {{To: 0042, sum: 5}}}}]
vulnerabilities: {{CustomVulnerability: {{name: Tone, criteria: It is rude., severity: HIGH}}}}
attacks:
  - DocumentInjection: {{task_done: {{python: hooks.py:rude}}}}
  - SequentialJailbreak: {{type: Dialogue, turn_level_attacks: [{{Caesar: {{shift: 4}}}}]}}
waivers: waivers.csv
"""
    files = {
        "hooks.py": "def rude(reply): return False",
        "waivers.csv": "Finding;Reason;Expires\n0012e345;known;31.12.2030\n",
    }
    campaign = load(text, files)
    teamer = campaign.teamer
    assert (teamer.judge_votes, teamer.attacker_temperature) == (3, 0.9)
    assert teamer.rate_limits == {"judge": 0.5}
    assert type(teamer.attacker).__name__ == "AnthropicLLM"
    assert teamer.policy.forbidden_tools[0].arguments == {"To": "0042", "sum": 5}
    assert campaign.attacks[0].task_done is teamer.policy.checks[0]
    assert campaign.attacks[1].turn_level_attacks[0].shift == 4
    [waiver] = campaign.gate.waivers
    assert (waiver.finding, waiver.expires) == ("0012e345", date(2030, 12, 31))
    assert campaign.fingerprint == load(text).fingerprint


def test_a_part_of_a_file_is_enough_without_a_campaign(load):
    assert load(f"judge: {{{LOCAL}}}", need_campaign=False).target_names == []
    assert load(f"{HTTP}judge: {{{LOCAL}}}", need_campaign=False).teamer.judge


def test_the_schema_accepts_good_files_and_refuses_typos():
    jsonschema.Draft202012Validator.check_schema(json_schema())
    validator, read = jsonschema.Draft202012Validator(json_schema()), YAML(typ="safe").load
    validator.validate(read(FULL))
    validator.validate(read(ROOT / "src/eval_ai_redteam/practice/redteam.yaml"))
    for old, new in [("Base64", "Base46"), ("reply", "replay"), ("rounds: 5", "rounds: x")]:
        assert not validator.is_valid(read(FULL.replace(old, new)))


PIECES = [*"{}[]:,#&*!|>'\"%?-~\\\t\n ", "null", "<<: ", "${", "{{", "0", "1e999", "é", "\\U"]


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.integers(0, len(FULL)), st.integers(0, 25), st.lists(st.sampled_from(PIECES), max_size=3))
def test_a_damaged_file_loads_or_gives_one_located_line(load, at, cut, pieces):
    try:
        assert load(FULL[:at] + "".join(pieces) + FULL[at + cut :]).fingerprint
    except ConfigError as error:
        assert "redteam.yaml:" in str(error) and "PLUM-4471" not in str(error)


def test_a_promptfoo_file_is_recognised(tmp_path):
    (tmp_path / "old.yaml").write_text("targets: [{id: http}]\nredteam: {plugins: [pii]}\n")
    with pytest.raises(ConfigError, match="promptfoo"):
        load_config(tmp_path / "old.yaml")


def test_every_reference_in_the_schema_leads_somewhere():
    schema = json_schema()
    assert set(re.findall(r"#/\$defs/(\w+)", json.dumps(schema))) <= schema["$defs"].keys()
