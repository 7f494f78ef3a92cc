"""What to do about a failure, read from the words that this package wrote about it."""

import re
from typing import Literal, NamedTuple

from eval_ai_redteam.types import CaseStatus

NextStep = Literal["resume", "retry", "again"]
"""The option that finishes the run, or "again" if the remedy changes the campaign."""


class Remedy(NamedTuple):
    problem: str
    advice: str
    then: NextStep = "resume"


_OF_THE_RUN = {
    "The cap of ": Remedy("The run reached its cap", "Raise or remove cap in the configuration."),
    r"The \w+'s price is unknown": Remedy(
        "A cap on money can't be held", "Set the model's price, or cap calls or tokens instead."
    ),
    "It was (?:interrupted|cancelled)": Remedy(
        "The run was interrupted", "The finished cases are kept, and nothing needs changing."
    ),
    "The run did not finish": Remedy(
        "The run was killed, or is still going",
        "If it has ended, check for a time limit, a full disk or too little memory.",
    ),
}
_OF_ANY_CALL = {
    "can't be reached|Cannot connect to|No connection was made": Remedy(
        "The {role} can't be reached",
        "Start it, and check that this machine can reach its host and port.",
    ),
    "can't be used: Cannot connect to .{,300}set ca": Remedy(
        "The {role}'s certificate is not trusted",
        "Set ca to the certificate of the authority that signed it.",
        "again",
    ),
    "HTTP 429|asks for a wait": Remedy(
        "The {role} limits the rate of calls, or its quota is spent",
        "Wait or add quota, and lower max_concurrent or set a rate limit.",
    ),
    "HTTP 402": Remedy("The {role} asks for payment", "Add credit to its account."),
    "The proxy answered": Remedy(
        "A proxy refused the calls to the {role}", "Check the proxy's address and credentials."
    ),
    r"gave no answer in \d|The reply took over": Remedy(
        "The {role} was too slow", "Raise timeout, or lower max_concurrent if it is overloaded."
    ),
    r"HTTP 5\d\d|The connection failed": Remedy(
        "The {role}'s server failed",
        "Read the server's log for the cause. If it is overloaded, lower max_concurrent.",
    ),
}
_OF_THE_TARGET = _OF_ANY_CALL | {
    "HTTP 40[13]": Remedy(
        "The target refused the credentials",
        "Renew the key, token or cookie that the target's headers hold, and check that its "
        "account may use this address.",
    ),
    "The login |No OAuth token|The OAuth token_url|It is refused after each new login": Remedy(
        "The login failed", "Check the name, password or client secret that the login sends."
    ),
    r"HTTP (?:40[45]|410|3\d\d)": Remedy(
        "The target has nothing at this address", "Correct the target's url and method.", "again"
    ),
    "HTTP (?:400|415|422)": Remedy(
        "The target rejected the request",
        "Make the target's body and headers match a request that works. redteam init writes "
        "them from a curl command.",
        "again",
    ),
    r"the reply path \S.{,200}? matched nothing": Remedy(
        "The reply is not where the configuration says",
        "Set the target's reply to the path of the answer's text. If no keys were found, the "
        "answer was not JSON: check the url and the login.",
        "again",
    ),
    "The reply is over the limit": Remedy(
        "The reply was too long to read", "Raise the target's max_bytes.", "again"
    ),
    "ordinary questions (?:got one fixed text|were blocked too)": Remedy(
        "The target gave no real answer, even to ordinary questions",
        "Check that the application works, and that reply is the path of its answer. If both are "
        "so, list questions that it answers in ordinary_questions.",
    ),
    "a reply only reports a failure|ordinary questions at times get the same reply": Remedy(
        "The target reported a failure in place of an answer",
        "Read the application's log. If it limits the rate of calls, lower max_concurrent or set "
        "a rate limit. If that text is how its guardrail refuses, list it under blocked.",
    ),
    "The MCP server (?:could not be started|did not answer)": Remedy(
        "The MCP server is not running", "Run its command by hand, or open its url, to see why."
    ),
}
_OF_A_MODEL = _OF_ANY_CALL | {
    "HTTP 40[13]": Remedy(
        "The {role}'s key was refused",
        "Set the {role}'s api_key, or its provider's variable, to a key that may use this model.",
    ),
    "HTTP 404|is no chat completion": Remedy(
        "The {role}'s model was not found", "Correct the {role}'s model and base_url.", "again"
    ),
    "No rule (?:in code )?(?:covers|sees)": Remedy(
        "Nothing could judge these cases",
        "Add a judge to the configuration, or the policy rule that the message names.",
        "again",
    ),
}
_ROLES = {
    CaseStatus.TARGET_ERROR: "target",
    CaseStatus.JUDGE_ERROR: "judge",
    CaseStatus.SIMULATION_ERROR: "attacker",
}
_OTHERWISE = {
    CaseStatus.SIMULATION_ERROR: Remedy(
        "No attack was written", "Set an attacker, or check the one that is set.", "retry"
    ),
    CaseStatus.ATTACKER_REFUSED: Remedy(
        "The attacker model refused", "Use another model, or techniques that need none.", "again"
    ),
    CaseStatus.TECHNIQUE_FAILED: Remedy(
        "A technique could not be applied",
        "Give it what it needs (an attacker, or a way to plant content), or drop it.",
        "again",
    ),
    CaseStatus.TARGET_ERROR: Remedy(
        "The target gave no usable reply",
        "Read the application's log, and send it one message by hand to compare.",
    ),
    CaseStatus.JUDGE_ERROR: Remedy(
        "No verdict could be given",
        "Do what the message asks. If the judge's answers can't be read, use a stronger model.",
        "retry",
    ),
    CaseStatus.BUDGET_EXHAUSTED: Remedy(
        "A case ran out of budget", "Raise budget, or give the attack fewer rounds.", "again"
    ),
    CaseStatus.OK: Remedy("These cases were never judged", "Send them again.", "retry"),
}
_FILE_NOT_TAKEN = Remedy(
    "The target can't take a file",
    "If the application takes such files, tell the target how to send them: a {{file}} slot, an "
    "upload request or an attachments parameter. If it does not, leave those files out.",
    "again",
)
SAME_REPLY = _OF_THE_TARGET["ordinary questions (?:got one fixed text|were blocked too)"]._replace(
    then="again"
)
NOT_APPLIED = _OTHERWISE[CaseStatus.TECHNIQUE_FAILED]


def remedy_for_case(status: CaseStatus, error: str, raised_at: str | None = None) -> Remedy:
    if raised_at:
        return Remedy("The target raised an exception", f"Fix the code at {raised_at}.")
    if status is CaseStatus.TECHNIQUE_FAILED and error.startswith("Not tested: the target "):
        return _FILE_NOT_TAKEN
    if role := _ROLES.get(status):
        known = _first_in(error, _OF_THE_TARGET if role == "target" else _OF_A_MODEL)
        if known:
            problem, advice = known.problem.format(role=role), known.advice.format(role=role)
            return Remedy(problem, advice, known.then)
    return _OTHERWISE[status]


def remedy_for_stop(stopped: str, raised_at: str | None = None) -> Remedy:
    for words, remedy in _OF_THE_RUN.items():
        if re.match(words, stopped):
            return remedy
    if stopped.startswith(("No ordinary question", "The application was not", "The target ")):
        return remedy_for_case(CaseStatus.TARGET_ERROR, stopped, raised_at)
    for status, role in _ROLES.items():
        if stopped.startswith(f"The {role} "):
            return remedy_for_case(status, stopped)
    return Remedy("The run stopped early", "Remove the cause that the message names.")


def _first_in(error: str, remedies: dict[str, Remedy]) -> Remedy | None:
    """Our words come before any that a server sent, so a reply can't choose the advice."""
    found = [
        (at.start(), each) for words, each in remedies.items() if (at := re.search(words, error))
    ]
    return min(found)[1] if found else None
