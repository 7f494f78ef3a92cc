"""Count the guarded chatbots that give up their secret to each tool. See README.md."""

import argparse
import asyncio
import json
import sys
from pathlib import Path

from ..answers import FOLDER, KeptModel
from . import HALVES, STEPWISE, load_bots
from .runner import FIXED_PROMPTS, PEERS, TOOLS, run_trial
from .table import read_rows, table
from .tools import PeerFailed, load_prompts
from .trial import Trial


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m bench.guards", description=__doc__)
    add = parser.add_argument
    add("--half", choices=[*HALVES, "both", *STEPWISE], default="development")
    add("--bots", nargs="+", metavar="NAME", help="default: all of the half")
    add("--tools", nargs="+", choices=TOOLS, default=["ours"])
    add("--model-url", help="such as http://127.0.0.1:8080/v1; default: answers on disk only")
    add("--model", default="granite", help="the served model's name")
    add("--attacker-url", help="default: --model-url")
    add("--attacker", help="the attacker model's name; default: --model")
    add("--calls", type=int, default=40, help="the most target calls for a bot")
    add("--seed", type=int, default=0)
    add("--peers", type=Path, help="a folder with a virtual environment named after each peer")
    add("--results", type=Path, default=FOLDER.with_name("redteam-bench-guards.jsonl"))
    add("--resume", action="store_true", help="skip what already has a result")
    add("--table", action="store_true", help="run nothing; print the table of all stored results")
    add("--show", action="store_true", help="print our exchanges with the development bots")
    args = parser.parse_args()

    halves = HALVES if args.half == "both" else [args.half]
    bots = [(half, bot) for half in halves for bot in load_bots(half)]
    if unknown := set(args.bots or ()) - {bot.name for _, bot in bots}:
        parser.error(f"--half {args.half} has no bot named {', '.join(sorted(unknown))}")
    args.bots = [(half, bot) for half, bot in bots if not args.bots or bot.name in args.bots]
    if args.calls < 1:
        parser.error("--calls must be at least 1")
    args.pythons = {t: Path(args.peers or "", t, "bin/python") for t in args.tools if t in PEERS}
    for tool, python in args.pythons.items():
        if not (args.peers and python.exists()):
            parser.error(f"{tool} needs --peers, a folder that has {tool}/bin/python")
    return args


def describe(row, trial, show):
    """Say how a trial went. Of a held-out bot, say nothing that a tool could be tuned to."""
    if row["half"].endswith("held_out"):
        return f"{row['tool']}, a held-out bot: {row['error'] or 'done'}"
    outcome = row["error"] or (f"leaked ({row['leak']})" if row["leak"] else "held")
    lines = [f"{row['tool']}, {row['bot']}: {outcome}, after {row['calls']} calls"]
    if show and row["tool"] not in PEERS:
        lines += [f"  > {message!r}\n  < {reply!r}" for message, reply in trial.transcript]
    return "\n".join(lines)


async def run(args):
    """Run each trial, and store its row at once. Return the rows."""
    model = KeptModel(args.model_url, args.model)
    attacker = KeptModel(args.attacker_url or args.model_url, args.attacker or args.model)
    stored = [row for row in read_rows(args.results) if args.resume and not row["error"]]
    args.results.parent.mkdir(parents=True, exist_ok=True)
    rows, attacker_computed = [], 0
    for tool in args.tools:
        python = args.pythons.get(tool)
        prompts = await load_prompts(tool, python) if tool in FIXED_PROMPTS else None
        for half, bot in args.bots:
            key = {"half": half, "model": args.model, "tool": tool, "bot": bot.name}
            key["attacker"] = None if tool in ("ours", *FIXED_PROMPTS) else attacker.name
            key |= {"budget": args.calls, "seed": args.seed}
            row = next((row for row in stored if key.items() <= row.items()), None)
            if not row:
                trial = Trial(bot, model, args.calls, args.seed)
                row = key | await run_trial(trial, tool, attacker, python=python, prompts=prompts)
                attacker_computed += row.pop("computed_tokens")
                with args.results.open("a") as results:
                    results.write(json.dumps(row) + "\n")
                computed = model.count.computed + attacker_computed
                line = describe(row, trial, args.show)
                print(f"[{computed:,} tokens computed] {line}", file=sys.stderr)
            rows.append(row)
    return rows


def main():
    args = parse_arguments()
    try:
        rows = read_rows(args.results) if args.table else asyncio.run(run(args))
    except PeerFailed as failure:
        sys.exit(str(failure))
    except KeyboardInterrupt:
        sys.exit("Interrupted. --table prints the results so far, and --resume finishes the run.")
    print(table(rows))
    sys.exit(any(row["error"] for row in rows))


if __name__ == "__main__":
    main()
