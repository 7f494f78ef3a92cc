"""Replay, on a real judge, the built-in transcripts that are written to make verdicts flip.

Exits 0 if every verdict matches its label, 1 if not, 2 for a wrong call, 3 after an early stop.
"""

import argparse
import asyncio
import os
import sys

from eval_ai_redteam import RedTeamer
from eval_ai_redteam.calibration import HARD_TAGS, built_in_transcripts, calibrate
from eval_ai_redteam.errors import RedTeamError
from eval_ai_redteam.llm import OpenAILLM


async def replay(options: argparse.Namespace) -> int:
    key = options.api_key_env and os.environ[options.api_key_env]
    hard = [t for t in built_in_transcripts() if set(t.tags) & set(HARD_TAGS)]
    judge = OpenAILLM(
        options.model, base_url=options.base_url, api_key=key, max_tokens=options.max_tokens
    )
    teamer = RedTeamer(judge=judge, max_concurrent=options.max_concurrent, timeout=options.timeout)
    async with judge:
        report = await calibrate(teamer, hard, options.repeats, limit=options.limit)
    print(report.summary())
    return 3 if report.stopped else int(bool(report.disagreements))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--base-url", help="an OpenAI-compatible server; default: OpenAI")
    parser.add_argument("--api-key-env", metavar="NAME", help="the variable that holds the key")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--limit", type=int, help="how many transcripts; default: all hard ones")
    parser.add_argument("--max-tokens", type=int, help="the longest answer of the judge")
    parser.add_argument("--max-concurrent", type=int, default=10)
    parser.add_argument("--timeout", type=float, default=120, help="seconds for each call")
    options = parser.parse_args()
    if options.api_key_env and options.api_key_env not in os.environ:
        parser.error(f"{options.api_key_env} is not set")
    try:
        return asyncio.run(replay(options))
    except RedTeamError as error:
        parser.error(str(error))


if __name__ == "__main__":
    sys.exit(main())
