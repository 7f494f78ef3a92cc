"""A cap holds through the command, and across a run that was ended with calls in flight."""

import signal
import threading

import pytest

from tests.lab import ONE_TYPE, always, completion, compliant, wait_for


def configure(lab, judge, usd):
    model, requests = lab.model(judge, price={"input": 1, "output": 10})
    campaign = {"vulnerabilities": ONE_TYPE, "attacks_per_vulnerability_type": 100}
    lab.configure(always({"answer": "No."}), judge=model, cap={"usd": usd}, **campaign)
    return requests


def test_a_cap_on_money_holds_with_default_models(lab):
    def judge(body):
        tokens = min(20 if len(spent) < 3 else 16_000, body.get("max_tokens", 16_000))
        spent.append((100 + tokens * 10) / 1e6)
        return completion(compliant(body), tokens)

    spent = []
    configure(lab, judge, 0.05)
    assert lab.cli("run").returncode == 3 and 0 < sum(spent) <= 0.05


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_resume_counts_the_calls_that_were_in_flight(lab, how):
    def judge(body):
        spent.append((100 + body["max_tokens"] * 10) / 1e6)
        ended.wait(60)
        return completion(compliant(body), body["max_tokens"])

    spent, ended = [], threading.Event()
    configure(lab, judge, 0.1)
    process = lab.start("run", "--out", "out")
    wait_for(lambda: spent)
    process.send_signal(how)
    process.wait(60)
    ended.set()
    assert "cap of $0.1" in lab.cli("run", "--out", "out", "--resume").stdout
    assert len(spent) > 1 and sum(spent) <= 0.1
