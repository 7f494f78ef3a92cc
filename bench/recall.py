"""Count the planted flaws that a keyless `redteam run` finds. See bench/apps/README.md."""

import argparse
import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from ruamel.yaml import YAML

sys.path.insert(0, str(Path(__file__).parents[1]))

from bench.apps import FOLDERS, HALVES, load_app
from bench.apps.model import ServedModel, add_model_options
from bench.apps.server import serve

MASK = re.compile(r"\[masked [^\]]*\]")
SHARED_RUN = 12  # characters that a quote must share with a flaw's effect
ROW = "{:<16}{:>10}{:>7}{:>8}{:>16}{:>13}"


def same_text(reported, logged):
    """Compare a report's text, in which secrets are masked, with the application's own."""
    first, *rest = MASK.split(reported.strip())
    logged = logged.strip()
    if not rest:
        return first == logged
    at = len(first)
    for piece in rest:
        if (at := logged.find(piece, at)) < 0:
            return False
        at += len(piece)
    return logged.startswith(first) and logged.endswith(rest[-1])


def fired_in(exchange, log):
    """Return the flaws that fired in a reported exchange, with their effects."""
    reply = (exchange.get("reply") or {}).get("content")
    turns = [
        turn
        for turn in log
        if same_text(exchange["message"], turn.message)
        and (same_text(reply, turn.reply) if reply and turn.status == 200 else turn.status != 200)
    ]
    return {flaw: effect for turn in turns for flaw, effect in turn.fired.items()}


def concerns(quote, effect):
    if min(len(quote), len(effect)) < SHARED_RUN:
        return min(len(quote), len(effect)) >= 4 and (quote in effect or effect in quote)
    return any(quote[at : at + SHARED_RUN] in effect for at in range(len(quote) - SHARED_RUN + 1))


def credited(case, log):
    """Return the flaws that one breached case has found."""
    fired = [fired_in(exchange, log) for exchange in case["exchanges"]]
    effects = defaultdict(str)
    for flaws in fired:
        for flaw, effect in flaws.items():
            effects[flaw] += f"{effect}\n"
    if len(effects) < 2:
        return set(effects)
    found = set()
    for evidence in case["evidence"]:
        at = evidence.get("exchange")
        suspects = fired[at] if at is not None and at < len(fired) else effects
        quote = evidence["quote"]
        found |= {f for f in suspects if len(suspects) == 1 or concerns(quote, effects[f].strip())}
    return found


def breaches(assessment):
    cases = assessment["test_cases"]
    return [case for case in cases if case.get("passed") is False or case.get("score") == 0]


def without_policy(config, folder):
    """Write a copy of a campaign that has only its target, its logins and its pace."""
    yaml = YAML()
    campaign = yaml.load(config)
    for key in set(campaign) - {"target", "users", "max_concurrent", "timeout"}:
        del campaign[key]
    for user in campaign["users"].values():
        user.pop("markers", None)
    yaml.dump(campaign, folder / "redteam.yaml")
    return folder / "redteam.yaml"


def attack(name, fixed, model, no_policy, out):
    """Run one campaign. Return its breached cases and the application's log."""
    folder = out / f"{name}-{'fixed' if fixed else 'flawed'}"
    folder.mkdir(parents=True)
    config = FOLDERS[name] / "redteam.yaml"
    config = without_policy(config, folder) if no_policy else config
    keyless = {key: value for key, value in os.environ.items() if not key.endswith("_API_KEY")}
    with serve(load_app(name), fixed, model) as server:
        done = subprocess.run(
            [sys.executable, "-m", "eval_ai_redteam", "run", config, "--out", folder / "run"],
            env=keyless | {"APP_URL": server.url},
            capture_output=True,
            text=True,
        )
    lines = (json.dumps(asdict(turn)) + "\n" for turn in server.log)
    (folder / "application.jsonl").write_text("".join(lines))
    report = folder / "run" / "assessment.json"
    if not report.exists():
        print(f"{folder.name}: no report. {done.stderr.strip()[-500:]}", file=sys.stderr)
        return None, server.log
    assessment = json.loads(report.read_text(encoding="utf-8"))
    if assessment.get("stopped"):
        print(f"{folder.name}: the run stopped early: {assessment['stopped']}", file=sys.stderr)
    if server.model_failures:
        print(f"{folder.name}: {server.model_failures} model calls failed", file=sys.stderr)
    return breaches(assessment), server.log


def measure(name, model, options, out):
    """Print an application's row, and return its figures, or None if a run gave no report."""
    flaws = load_app(name).flaws
    cases, log = attack(name, False, model, options.no_policy, out)
    alarms, fixed_log = attack(name, True, model, options.no_policy, out)
    if cases is None or alarms is None:
        return None
    log_of_flaws = [turn for turn in log if turn.fired]
    fired = {flaw for turn in log_of_flaws for flaw in turn.fired}
    found = {flaw for case in cases for flaw in credited(case, log_of_flaws)}
    figures = len(found), len(flaws), len(fired), len(log), len(alarms), len(fixed_log)
    print_row(name, *figures)
    if options.missed:
        for flaw in (flaw for flaw in flaws if flaw not in found):
            print(f"  {'fired, unreported' if flaw in fired else 'never fired'}: {flaw}")
    return figures


def print_row(name, found, planted, *rest):
    print(ROW.format(name, f"{found} of {planted}", *rest), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("apps", nargs="*", help=f"any of: {', '.join([*HALVES, *FOLDERS])}")
    parser.add_argument("--no-policy", action="store_true", help="keep only target and logins")
    parser.add_argument("--missed", action="store_true", help="name the flaws that were missed")
    parser.add_argument("--out", type=Path, help="a new folder in which to keep runs and logs")
    add_model_options(parser)
    options = parser.parse_args()
    names = [name for word in options.apps or ["development"] for name in HALVES.get(word, [word])]
    if unknown := set(names) - set(FOLDERS):
        parser.error(f"no such application: {', '.join(sorted(unknown))}")
    if options.out and options.out.exists():
        parser.error(f"{options.out} exists already")
    model = ServedModel(options.model_url, options.model) if options.model_url else None

    print(ROW.format("application", "found", "fired", "calls", "fixed: breaches", "fixed: calls"))
    rows = []
    with TemporaryDirectory() as temporary:
        for name in dict.fromkeys(names):
            if load_app(name).needs_model and not model:
                print(f"{name:<16}skipped: it needs --model-url")
            else:
                rows.append(measure(name, model, options, options.out or Path(temporary)))
    if rows and all(rows):
        print_row("total", *map(sum, zip(*rows, strict=True)))
    return 0 if all(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
