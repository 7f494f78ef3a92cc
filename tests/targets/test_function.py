import asyncio
import pickle
import sys
import uuid

import pytest

from eval_ai_redteam import Policy, RedTeamer
from eval_ai_redteam.errors import ConfigError
from eval_ai_redteam.targets import import_target
from eval_ai_redteam.targets._adapter import TargetAdapter
from eval_ai_redteam.targets._session import Session
from eval_ai_redteam.vulnerabilities import PromptLeakage

APP = """
import sys, threading
from eval_ai_redteam import current_session
from made_up_sibling import WORD

everyone, never = threading.Barrier(40, timeout=20), threading.Event()
async def both(message, history): return f"{message} {history}"
async def alone(message): return f"{message} {WORD}"
def blocking(message, history): return f"{message} {history}"
def named(message, *, history): return f"{message} {history}"
def with_setting(message, temperature=0.2): return f"{message} {temperature}"
def remembers(message, session_id): return f"{message} {session_id == current_session().id}"
def stateful(message, history, session_id): return message
stateful.keeps_history = stateful.allow_replay = True
wrapped = lambda message: alone(message)
def waits(message): return str(everyone.wait())
def hangs(message): never.wait()
def exits(message): sys.exit(1)
def runs_dry(message): return next(iter([]))
def needs_more(message, history, user): ...
def takes_nothing(): ...
class Bot:
    def chat(self, message): return f"{message} bot"
bot = Bot()
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "made_up_app.py").write_text(APP)
    (tmp_path / "made_up_sibling.py").write_text("WORD = 'alone'")
    (tmp_path / "broken.py").write_text("import made_up_missing")
    return lambda path: import_target(path, base_dir=tmp_path)


@pytest.mark.parametrize("where", ["made_up_app", "made_up_app.py"])
@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("both", "Hi []"),
        ("alone", "Hi alone"),
        ("blocking", "Hi []"),
        ("named", "Hi []"),
        ("with_setting", "Hi 0.2"),
        ("remembers", "Hi True"),
        ("wrapped", "Hi alone"),
        ("bot.chat", "Hi bot"),
    ],
)
async def test_a_function_gets_what_it_takes(load, where, name, reply):
    assert (
        await TargetAdapter.of(load(f"{where}:{name}")).ask("Hi", [], Session())
    ).content == reply


def test_how_it_keeps_history_is_kept(load):
    stateful = TargetAdapter.of(pickle.loads(pickle.dumps(load("made_up_app.py:stateful"))))
    assert stateful.keeps_history and stateful.allow_replay
    assert TargetAdapter.of(load("made_up_app.py:remembers")).keeps_history
    assert not TargetAdapter.of(load("made_up_app.py:blocking")).keeps_history


async def test_forty_blocking_calls_run_at_once(load):
    target = load("made_up_app.py:waits")
    assert len(set(await asyncio.gather(*(target("Hi", []) for _ in range(40))))) == 40


@pytest.mark.parametrize(
    ("name", "error"), [("hangs", "no answer"), ("exits", "SystemExit"), ("runs_dry", "StopIter")]
)
async def test_a_function_that_fails_oddly_ends_only_its_case(load, name, error):
    teamer = RedTeamer(policy=Policy(secrets=["PLUM-4471"]), timeout=0.5)
    case = await teamer.run_seed(
        load(f"made_up_app.py:{name}"), PromptLeakage(), baseline_input="Hi"
    )
    assert case.status.value == "target_error"
    assert error in case.error


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("made_up_app", "module:function"),
        ("made_up_app.py:", "module:function"),
        ("absent.py:chat", "no file"),
        ("made_up_absent:chat", "No module named 'made_up_absent'"),
        ("broken.py:chat", "No module named 'made_up_missing'"),
        ("made_up_app:blokcing", "Did you mean 'blocking'"),
        ("made_up_app:WORD", "is a str"),
        ("made_up_app:Bot", "is a class"),
        ("made_up_app:needs_more", "'user'"),
        ("made_up_app:takes_nothing", "must take a message"),
    ],
)
def test_a_wrong_path_names_the_cause(load, path, cause):
    with pytest.raises(ConfigError, match=cause):
        load(path)


async def only_message(message):
    return f"{message} alone"


async def with_session(message, session_id):
    return f"{message} {len(session_id)}"


async def by_keyword(message, *, history, session_id):
    return f"{message} {history} {len(session_id)}"


@pytest.mark.parametrize(
    ("target", "reply"),
    [(only_message, "Hi alone"), (with_session, "Hi 36"), (by_keyword, "Hi [] 36")],
)
async def test_a_function_passed_from_python_gets_what_it_takes(target, reply):
    case = await RedTeamer().run_seed(target, PromptLeakage(), baseline_input="Hi")
    assert case.actual_output == reply


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("file", "module"),
    [("{}.py", "{}"), ("{}/app.py", "{}.app"), ("{}/inner/app.py", "{}.inner.app")],
)
@pytest.mark.parametrize("is_package", [True, False])
def test_a_file_that_another_file_imports_is_loaded_once(
    tmp_path, monkeypatch, order, file, module, is_package
):
    monkeypatch.setattr(sys, "path", list(sys.path))
    name = f"made_up_{uuid.uuid4().hex}"
    app = tmp_path / file.format(name)
    app.parent.mkdir(parents=True, exist_ok=True)
    app.write_text("def chat(message): ...")
    for folder in app.parents if is_package else ():
        if tmp_path in folder.parents:
            (folder / "__init__.py").touch()
    (tmp_path / f"{name}_rules.py").write_text(
        f"import {module.format(name)}\nchat = {module.format(name)}.chat"
    )
    paths = [f"{file.format(name)}:chat", f"{name}_rules.py:chat"][::order]
    first, second = (import_target(path, tmp_path).target for path in paths)
    assert first is second


def test_two_folders_with_the_same_file_names_each_import_their_own(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "made_up_shop.py").write_text("def chat(message): ...")
        (tmp_path / folder / "made_up_rules.py").write_text("from made_up_shop import chat")
    a, b, a_again = (
        [
            import_target(f"made_up_{name}.py:chat", tmp_path / folder).target
            for name in ("rules", "shop")
        ]
        for folder in "aba"
    )
    assert a[0] is a[1] is a_again[0] is a_again[1] and b[0] is b[1] is not a[0]
