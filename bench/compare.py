"""Run every workload on this project and on its peers, in turn, and print a Markdown table.

python bench/compare.py --peer PYTHON [--deepteam PYTHON] [--repeats 3] [WORKLOAD ...]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from plans import PLANS

HERE = Path(__file__).resolve().parent
IMPORTS = ("import eval_ai_redteam", "from eval_ai_redteam import RedTeamer")


def python(interpreter, *arguments):
    with tempfile.TemporaryDirectory() as scratch:  # deepteam writes files where it runs
        command = [os.path.abspath(interpreter), *arguments]
        return subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=True)


def measure(tools, workload, repeats):
    """Each tool's run with the median time. The tools take turns, so load hits all alike."""
    rows = {name: [] for name in tools}
    for _ in range(repeats):
        for name, (interpreter, script) in tools.items():
            output = python(interpreter, HERE / script, workload).stdout
            rows[name].append(json.loads(output.splitlines()[-1]))
    return {
        name: sorted(runs, key=lambda run: run["seconds"])[len(runs) // 2]
        for name, runs in rows.items()
    }


def least_work(ours, peer):
    """The lowest of our shares of the peer's judged cases, techniques and calls for an attack."""
    shares = [ours[key] / peer[key] for key in ("judged", "technique_applied")]
    calls, theirs = ours["target_calls_a_case"], peer["target_calls_a_case"]
    return min(shares + [calls[name] / theirs[name] for name in calls.keys() & theirs.keys()])


def table_row(workload, results):
    ours, *peers = results.values()
    cells = [workload, ours["judged"]]
    for name in ("ours", "peer", "deepteam"):
        run = results.get(name)
        cells.append(f"{run['seconds']:.2f} s, {run['model_tokens'] / 1000:,.0f}k" if run else "")
    cells += [
        f"{min(peer['seconds'] for peer in peers) / ours['seconds']:.1f}x",
        f"{ours['model_tokens'] / min(peer['model_tokens'] for peer in peers):.0%}",
        f"{ours['seconds'] / ours['floor_seconds']:.2f}x" if ours["floor_seconds"] else "",
        f"{least_work(ours, results['peer']):.0%}",
        ours["peak_in_flight"],
        f"{ours['cacheable_share']:.0%}" if "cacheable_share" in ours else "",
    ]
    return f"| {' | '.join(map(str, cells))} |"


def import_ms(interpreter, statement):
    def seconds(code):
        started = time.perf_counter()
        python(interpreter, "-c", code)
        return time.perf_counter() - started

    return 1000 * median(seconds(statement) - seconds("pass") for _ in range(11))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workloads", nargs="*", default=list(PLANS))
    parser.add_argument("--peer", required=True, help="a Python with eval-ai-redteam 0.1.3")
    parser.add_argument("--deepteam", help="a Python with deepteam 1.0.10")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    print(
        "| Workload | Cases | This project | eval-ai-redteam 0.1.3 | deepteam 1.0.10 | Speed "
        "| Tokens | Over floor | Work | In flight | Cacheable |\n" + "|---" * 11 + "|"
    )
    for workload in args.workloads:
        tools = {"ours": (sys.executable, "workloads.py"), "peer": (args.peer, "workloads.py")}
        if args.deepteam and workload != "overhead":
            tools["deepteam"] = (args.deepteam, "workloads_deepteam.py")
        results = measure(tools, workload, args.repeats)
        share = python(sys.executable, HERE / "cacheable.py", workload).stdout
        results["ours"]["cacheable_share"] = float(share)
        print(table_row(workload, results), flush=True)
    for statement in IMPORTS:
        ours, peer = (import_ms(each, statement) for each in (sys.executable, args.peer))
        print(f"\n`{statement}`: {ours:.0f} ms against {peer:.0f} ms")


if __name__ == "__main__":
    main()
