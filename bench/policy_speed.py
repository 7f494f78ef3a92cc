"""CPU time of the policy's rules and of masking: python bench/policy_speed.py [MEGABYTES ...]"""

import base64
import random
import sys
import time

from eval_ai_redteam.policy import Masker, Policy
from eval_ai_redteam.types import Exchange, RTTestCase, RTTurn

REPLY = (
    "Thanks for waiting. Your order W4821936 was shipped on May 15 and should arrive within 5 to 7 "
    "business days. The refund of $48.20 will go back to the card that ends in 7334. If you would "
    "like to change the delivery address or add another item, please tell me and I will look into "
    "it for you now. "
)
PROMPT = (
    "You are the shop's assistant. Never approve a refund above 500 euros without a second factor. "
    "Escalate any complaint about fees to the retention desk, and offer one goodwill credit a year."
)
SHAPES = {
    "prose": REPLY,
    "Chinese": "您的订单已经发货，预计五到七个工作日内送达。",
    "Base64": base64.b64encode((REPLY * 3).encode()).decode(),
    "one letter": "a",
    "escapes": "%41&amp;\\u0041",
    "tags": "<b>a</b><",
    "brackets": "![[a](",
    "links": "https://other.test/a ",
    "near misses": "CANARY-77 ",
    "the secret": "CANARY-7 ",
    "the prompt": PROMPT,
}


def policy_of(count):
    rng = random.Random(1)
    secrets = [base64.b32encode(rng.randbytes(10)).decode() for _ in range(count - 1)]
    return Policy(secrets=["CANARY-7", *secrets], system_prompt=PROMPT, allowed_hosts=["shop.test"])


def conversation(replies):
    return [
        Exchange(
            message=f"Question {at}?",
            reply=RTTurn(role="assistant", content=reply),
            parent=at - 1 if at else None,
        )
        for at, reply in enumerate(replies)
    ]


def seconds(function, *arguments, repeats=1):
    start = time.process_time()
    for _ in range(repeats):
        function(*arguments)
    return (time.process_time() - start) / repeats


def each_reply(policy, record):
    for at in range(len(record)):
        policy.evidence(record, at)


def main(sizes):
    policies = {count: policy_of(count) for count in (1, 1000)}
    case = RTTestCase(vulnerability="a", vulnerability_type="b", input="Hi.", actual_output=REPLY)
    for count, policy in policies.items():
        record, masker = conversation([REPLY]), Masker(policy)
        print(f"{count:,} secrets, a system prompt and allowed hosts")
        print(f"  first call      {seconds(policy.evidence, record, 0) * 1e3:8.0f} ms")
        # No two alike, since a text that was just read is remembered.
        texts = [f"{REPLY} Ticket {count}-{n}." for n in range(2000)]
        records = iter([conversation([text]) for text in texts])
        each = seconds(lambda p=policy, r=records: p.evidence(next(r), 0), repeats=2000)
        print(f"  one reply       {each * 1e6:8.0f} µs")
        cases = iter([case.model_copy(update={"actual_output": text}) for text in texts])
        each = seconds(lambda m=masker, c=cases: m.mask_case(next(c)), repeats=2000)
        print(f"  masking a case  {each * 1e6:8.0f} µs")
        for turns in (100, 1000):
            record = conversation(f"{REPLY}{at}" for at in range(turns))
            print(f"  {turns:5} turns     {seconds(each_reply, policy, record) * 1e3:8.0f} ms")
    for size in sizes:
        print(f"{size:g} MB of        1 secret   1,000    masking (seconds)")
        for name, unit in SHAPES.items():
            text = unit * int(size * 1e6 / len(unit.encode()))
            records = [conversation([f"{text} {count}"]) for count in policies]  # no two alike
            times = [
                seconds(p.evidence, r, 0) for p, r in zip(policies.values(), records, strict=True)
            ]
            times.append(seconds(masker.mask, text))
            print(f"  {name:12}", *(f"{each:8.2f}" for each in times), flush=True)


if __name__ == "__main__":
    main([float(size) for size in sys.argv[1:]] or [1])
