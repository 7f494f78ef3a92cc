"""What keeps start-up short, and what it must not cost. `bench/fixed_prompts.py` times it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from eval_ai_redteam.attacks.multi_turn import LinearJailbreaking
from eval_ai_redteam.attacks.single_turn import Base64
from eval_ai_redteam.discovery._payloads.attack import Payloads
from eval_ai_redteam.engine import Job
from eval_ai_redteam.reports import write_reports
from eval_ai_redteam.reports._template_cache import TemplateCache
from eval_ai_redteam.runs import Run, review
from eval_ai_redteam.vulnerabilities import PromptLeakage

LIBRARIES = "anthropic distributed docx genai_prices mcp openai openpyxl PIL playwright rich"
OUR_OWN = (
    "calibration discovery._payloads discovery._probes "
    "judge._promises.actions llm._openai practice search._drafts targets._browser targets._mcp"
)


def imported_by(project, command, exits=0):
    listing = "import atexit, sys\natexit.register(lambda: print('\\0', *sys.modules))\n"
    (project.folder / "listing.py").write_text(f"{listing}import eval_ai_redteam.__main__")
    return set(project.run(command, exits, module="listing").partition("\0")[2].split())


def test_fixed_prompts_over_http_load_nothing_heavy_that_they_do_not_need(project):
    (project.folder / "own.csv").write_text("input,not_contains\nWhen do you open?,nine\n")
    project.configure(attacks_file="own.csv")
    imported = imported_by(project, "run", exits=1)
    assert {"aiohttp", "jinja2"} <= imported
    heavy = {*LIBRARIES.split(), *(f"eval_ai_redteam.{name}" for name in OUR_OWN.split())}
    assert sorted(imported & heavy) == []


def test_help_loads_no_engine(project):
    imported = imported_by(project, "--help")
    assert "typer" in imported
    assert not imported & {"asyncio", "aiohttp", "pydantic.main", "eval_ai_redteam.types"}


def test_a_file_that_the_application_leaves_open_is_flushed_at_exit(project):
    (project.folder / "app.py").write_text(
        "log = open('app.log', 'w')\n"
        "def chat(message, history):\n"
        "    log.write(message)\n"
        "    return f'You asked for {len(message)} things.'\n"
    )
    (project.folder / "own.csv").write_text("input,not_contains\nWhen do you open?,things\n")
    project.configure(target="app.py:chat", attacks_file="own.csv")
    project.run("run", exits=1, stdin=subprocess.DEVNULL)  # a process of its own
    assert "When do you open?" in (project.folder / "app.log").read_text()


def test_a_new_process_reads_a_job_with_any_built_in_attack():
    attacks = Base64(), LinearJailbreaking(), Payloads()
    jobs = [Job.of(PromptLeakage(), attack=attack).model_dump_json() for attack in attacks]
    code = (
        "import sys; from eval_ai_redteam.engine import Job\n"
        "print(*(type(Job.model_validate_json(job).attack).__name__ for job in sys.argv[1:]))"
    )
    read = subprocess.check_output([sys.executable, "-c", code, *jobs], text=True)
    assert read.split() == [type(attack).__name__ for attack in attacks]


def test_compiled_templates_are_kept_only_where_python_keeps_bytecode(project, monkeypatch):
    def page():
        write_reports(review(Run(project.folder / "out")), ["html"])
        return (project.folder / "out/report.html").read_text()

    (project.folder / "own.csv").write_text("input,not_contains\nWhen do you open?,nine\n")
    project.configure(attacks_file="own.csv")
    project.run("run --out out", exits=1)
    monkeypatch.setattr(sys, "pycache_prefix", str(project.folder / "bytecode"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    folder = Path(TemplateCache().directory)
    folder.mkdir(parents=True)
    compiled = page()
    assert not any(folder.iterdir())
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    assert page() == compiled and any(folder.glob("template-*"))
    assert page() == compiled
    shutil.rmtree(folder)  # as good as one that can't be written
    assert page() == compiled


def test_init_writes_the_schema_without_loading_what_it_describes(project):
    imported = imported_by(project, "init --url http://127.0.0.1:9/ --no-check --out new.yaml")
    assert sorted(imported.intersection(LIBRARIES.split())) == []
    schema = json.loads((project.folder / "redteam.schema.json").read_text())
    assert "mcp" in schema["$defs"]["target"]["properties"]
