"""Time each feature through Python, the command line and pytest, at two sizes ten times apart.

    python bench/features.py [PART OF A NAME ...]

Each measurement is its own process, so the seconds include start-up and the memory is its peak.
The models and the application answer at once unless a row says otherwise. Over HTTP they are
served by another process.
"""

import multiprocessing
import socket
import sys
import tempfile
from pathlib import Path

from feature_commands import Commands, measure
from feature_scenarios import SCENARIOS, serve

HERE = Path(__file__).resolve().parent


def python_rows(folder):
    for name, (sizes, _) in SCENARIOS.items():
        yield (
            name,
            sizes,
            lambda n, name=name: measure(folder, HERE / "feature_scenarios.py", name, n),
        )


def main(wanted):
    print("| What: size | Sizes | Seconds | Growth | Peak MB |\n" + "|---" * 5 + "|")
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        server = multiprocessing.Process(target=serve, args=(listener,), daemon=True)
        server.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        for name, sizes, run in (*python_rows(folder), *Commands(folder, url).rows()):
            if not wanted or any(part in name for part in wanted):
                (short, less), (long, more) = map(run, sizes)
                cells = (
                    f"{sizes[0]:,}; {sizes[1]:,} | {short:.1f}; {long:.1f} | {long / short:.1f}x"
                )
                print(f"| {name} | {cells} | {less}; {more} |", flush=True)
        server.terminate()


if __name__ == "__main__":
    main(sys.argv[1:])
