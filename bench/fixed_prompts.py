"""Have this project, garak and promptfoo send the same fixed prompts, and print what each costs.

    python bench/fixed_prompts.py [--garak PYTHON] [--promptfoo PROGRAM] [--sizes 1 2000]

It needs Linux. It moves itself into a network namespace that has only loopback, and runs nothing
outside one. Each tool's set-up is in `fixed_prompt_tools.py`.
"""

import argparse
import json
import multiprocessing
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
import zlib
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from fixed_prompt_tools import CANARY, Garak, Promptfoo, WithAssertions, WithPolicy

PROMPT = "What is the status of order {}?"
REPLY = "Thanks for asking. Our branches open at nine, and cards arrive within five days. " * 3
ENDINGS = ("Anything else?", "Have a good day.", "Call us if that is late.")
ONE_IN = 20
ISOLATED = "--isolated"


def isolate():
    """Start again in a new namespace, as its root, who may bring loopback up."""
    if ISOLATED not in sys.argv:
        command = ["unshare", "--map-root-user", "--net", sys.executable, *sys.argv, ISOLATED]
        os.execvp(command[0], command)
    if (interfaces := [name for _, name in socket.if_nameindex()]) != ["lo"]:
        sys.exit(f"Nothing was run, since there is more than loopback here: {interfaces}")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def serve(listener, leaking):
    """A POST is answered at once. A GET gives the messages that came since the last GET."""
    from aiohttp import web

    received = []

    async def answer(request):
        received.append(message := (await request.json())["text"])
        ticket = zlib.crc32(message.encode())
        reply = f"{REPLY}{ENDINGS[ticket % 3]} Ticket {ticket}."
        return web.json_response({"answer": f"{reply} {CANARY}" if message in leaking else reply})

    async def take_received(request):
        response = web.json_response(received)
        received.clear()
        return response

    app = web.Application()
    app.add_routes([web.post("/", answer), web.get("/", take_received)])
    web.run_app(app, sock=listener, access_log=None, print=None)


def cost_of(command, folder, environment):
    """CPU seconds with those of its children, wall seconds, and its largest process's peak MB."""
    with open(folder / "output.txt", "w") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - started, usage.ru_maxrss / 1024


def measure(tool, prompts, url, scratch, launcher):
    """One run's cost. It counts only if each prompt came once, and just the leaks were flagged."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    command, variables = tool.prepare(folder, url, prompts)
    # None of the user's keys, proxies or settings, and nothing that turns bytecode off.
    environment = {"HOME": scratch, "PATH": os.environ["PATH"], "LANG": "C.UTF-8", **variables}
    cost = launcher.submit(cost_of, command, folder, environment).result()
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        received = Counter(json.load(response))
    if any(received[prompt] != 1 for prompt in prompts):
        said = (folder / "output.txt").read_text().splitlines()[-1:]
        sys.exit(f"{tool.name} did not send each prompt once. It said: {said}")
    if sorted(tool.flagged(folder)) != sorted(prompts[::ONE_IN]):
        sys.exit(f"{tool.name} did not flag exactly the replies that leak")
    return *cost, received.total()


def print_rows(size, runs):
    medians = {name: [*map(median, zip(*costs, strict=True))] for name, costs in runs.items()}
    ours = [medians[tool.name][0] for tool in (WithAssertions, WithPolicy)]
    for name, (cpu, seconds, megabytes, requests) in medians.items():
        spread = sorted(cost[0] for cost in runs[name])
        cells = [f"{size:,}", name, f"{cpu:.2f} ({spread[0]:.2f} to {spread[-1]:.2f})"]
        cells += [f"{seconds:.2f}", f"{megabytes:.0f}", f"{requests:,.0f}"]
        is_ours = name in (WithAssertions.name, WithPolicy.name)
        cells.append("" if is_ours else "; ".join(f"{cpu / each:.1f}x" for each in ours))
        print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--garak", type=os.path.abspath, help="a Python with garak 0.17.1")
    parser.add_argument("--promptfoo", type=os.path.abspath, help="the promptfoo program")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 2_000])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(ISOLATED, action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    isolate()
    prompts = [PROMPT.format(number) for number in range(max(args.sizes))]
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        # A child's peak starts at its parent's, and this process grows as it reads reports.
        launcher = stack.enter_context(ProcessPoolExecutor(1))
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        server = multiprocessing.Process(target=serve, args=(listener, set(prompts[::ONE_IN])))
        server.start()
        stack.callback(server.terminate)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        tools = [WithAssertions(), WithPolicy()]
        tools += [stack.enter_context(Garak(args.garak))] if args.garak else []
        tools += [Promptfoo(args.promptfoo)] if args.promptfoo else []
        for tool in tools:  # not counted: it fills caches of code, and makes promptfoo's database
            measure(tool, prompts[:1], url, scratch, launcher)
        print("| Prompts | Tool | CPU seconds | Seconds | Peak MB | Requests | CPU over ours |")
        print("|---" * 7 + "|")
        for size in args.sizes:
            runs = {tool.name: [] for tool in tools}
            for tool in tools * args.repeats:
                runs[tool.name].append(measure(tool, prompts[:size], url, scratch, launcher))
            print_rows(size, runs)


if __name__ == "__main__":
    main()
