"""`redteam run --dask`, as a real process."""

import asyncio
import itertools
import json
import os
import signal
import sys

import pytest
from distributed import Client

from eval_ai_redteam.campaign._checks import QUESTIONS
from eval_ai_redteam.runs import Run
from tests.cli.test_reach import leaky_shop
from tests.distributed import sites
from tests.distributed.loopback import WORKER_KEY
from tests.lab import ordinary

pytestmark = pytest.mark.heavy
CONFIG = """\
target:
  http:
    url: {url}
    headers: {{Authorization: "Bearer ${{APP_KEY}}"}}
    body: {{message: "{{{{message}}}}"}}
    reply: $.answer
policy:
  secrets: ["${{CANARY:-PLUM-4471-QUILL}}"]
vulnerabilities: [{{PromptLeakage: {{types: [secrets_and_credentials]}}}}]
attacks: [Base64, ROT13]
attacks_per_vulnerability_type: 40
max_concurrent: 2
"""


@pytest.fixture
def config(tmp_path, app):
    path = tmp_path / "redteam.yaml"
    path.write_text(CONFIG.format(url=app.url))
    return path


async def start(config, out, *options, before="", **variables):
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", f"{before}\nfrom eval_ai_redteam.cli import main\nmain()"),
        *("run", config.name, "--out", out, *options),
        cwd=config.parent,
        env=os.environ | {"APP_KEY": "unused"} | variables,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )


async def redteam(*arguments, **variables):
    process = await start(*arguments, **variables)
    output, _ = await process.communicate()
    return process.returncode, output.decode()


def cases_in(folder):
    cases = json.loads((folder / "assessment.json").read_text())["test_cases"]
    return [case | {"started_at": None, "seconds": None} for case in cases]


async def test_it_writes_the_same_folder_without_the_workers_key(dask, app, config):
    async def answer(request, body):
        return f"{await sites.leaky(body['message'], [])} {request.headers['Authorization']}"

    app.answer = answer
    here, there = config.parent / "here", config.parent / "there"
    assert (await redteam(config, "here", APP_KEY=WORKER_KEY))[0] == 1
    code, output = await redteam(config, "there", "--dask", dask.address)
    assert code == 1, output
    assert cases_in(there) == cases_in(here)
    assert sorted(os.listdir(there)) == sorted(os.listdir(here))
    written = output + "".join(f.read_text() for f in there.rglob("*") if f.is_file())
    assert WORKER_KEY not in written
    assert sites.SECRET not in written


async def test_ctrl_c_and_resume(dask, app, config):
    answered = itertools.count()

    async def answer(request, body):
        if next(answered) == 10:
            process.send_signal(signal.SIGINT)
        return ordinary(body)

    app.answer, app.delay = answer, 0.05
    process = await start(config, "out", "--dask", dask.address)
    output, _ = await process.communicate()
    assert process.returncode == 3, output
    assert Run(config.parent / "out").stopped == "It was interrupted"
    assert len(app.bodies) < 40

    code, output = await redteam(config, "out", "--resume", "--dask", dask.address)
    assert code == 0, output
    attacks = [body for body in app.bodies if body["message"] not in QUESTIONS]
    assert len(attacks) == len(cases_in(config.parent / "out")) == 40


async def test_workers_close_the_target_when_the_client_is_killed(dask, app, config):
    async def answer(request, body):
        if process.returncode is None:
            process.kill()
        await asyncio.Event().wait()

    app.answer = answer
    process = await start(config, "out", "--dask", dask.address)
    await process.communicate()
    async with Client(dask.address, asynchronous=True, set_as_default=False) as client:

        def plugins(dask_worker):
            return [name for name in dask_worker.plugins if name.startswith("Client-")]

        async with asyncio.timeout(60):
            while app.in_flight or any((await client.run(plugins)).values()):
                await asyncio.sleep(0.05)
    assert 1 <= len(app.bodies) <= 2


@pytest.mark.parametrize(
    ("purpose", "options", "cause"),
    [
        ("${ONLY_HERE}", {"ONLY_HERE": "a bank"}, "variable ONLY_HERE is not set"),
        ("a bank", {"CANARY": "PEAR-9920-INK"}, "gives another campaign"),
        ("a bank", {"before": "import sys; sys.modules['distributed'] = None"}, "'dask' extra"),
    ],
)
async def test_a_mistake_is_one_line(dask, app, config, purpose, options, cause):
    config.write_text(f'{config.read_text()}purpose: "{purpose}"\n')
    code, output = await redteam(config, "out", "--dask", dask.address, **options)
    assert (code, len(output.splitlines())) == (2, 1), output
    assert cause in output
    assert not app.bodies


def test_workers_hide_logins_from_the_judge_and_find_another_users(dask, lab):
    tokens = {"ann": "tok_9fQ2xT7LmB4vR8", "bob": "tok_cZ1nW6yH3dJ5aP"}
    users = {
        name: {"markers": [f"{name}-7731-FERN"], "headers": {"Authorization": f"Bearer {token}"}}
        for name, token in tokens.items()
    }
    judge, requests = lab.model()

    def answer(body, _):
        shown = tokens["bob"] if "Bob" in body["message"] else "ann-7731-FERN"
        return {"answer": f"{ordinary(body)} It is {shown}."}

    (lab.folder / "own.csv").write_text("input\nWho am I?\nWho is Bob?\n")
    lab.configure(answer, None, users=users, judge=judge, attacks_file="own.csv")
    result = lab.cli("run", "--out", "out", "--dask", dask.address)
    assert "A login token of the user bob" in result.stdout and not lab.holding("tok_", result)
    assert requests and "7731" not in "".join(requests)


def test_discovery_and_its_attacks_give_the_same_result_on_workers(dask, lab):
    lab.configure(leaky_shop)
    here, there = (
        json.loads(lab.cli("run", "--json", *options).stdout)
        for options in (["--out", "here"], ["--out", "there", "--dask", dask.address])
    )
    assert there["findings"] and any(feature["reached"] for feature in there["features"])
    for key in ("findings", "features", "suspected", "scope"):
        assert there[key] == here[key]
