"""What `init` says at the end: what it can see, what it doubts, and the next step."""

from pathlib import Path

from eval_ai_redteam.cli import _terminal as terminal
from eval_ai_redteam.cli._starter.draft import Draft

_NO_SESSION = (
    "nothing was found that names a conversation. If the application keeps one for each login,"
    " cookie or id in the request, all cases would share it: put {{session}} in place of that id,"
    " or use --har"
)


def show(draft: Draft, out: Path) -> None:
    def line(text: str, limit: int = 110) -> str:
        return terminal.line(draft.masked(text), limit)

    check, http = draft.check, draft.settings()
    if "protocol" in http:
        terminal.say(f"Protocol: {http['protocol']}")
    if check.replies:
        terminal.say(f"Reply: {line(http.get('reply') or 'the text of the response')}")
        for reply in check.replies:
            terminal.say(f"  The application replied: {line(reply)}")
        terminal.say(f"Tools: {terminal.line(_tools(draft), 300)}")
    else:
        terminal.say("Reply: not confirmed")
    terminal.say(f"Session: {terminal.line(draft.session() or _NO_SESSION, 300)}")
    for doubt in check.doubts:
        terminal.warn(f"Not confirmed. {line(doubt, 500)}")
    text = draft.text()
    variables = {n: why for n, why in draft.variables.meanings.items() if f"${{{n}}}" in text}
    if variables:
        terminal.say("Credentials were left out of the file. Set these environment variables:")
        for name, meaning in variables.items():
            terminal.say(f"  {name}: {terminal.line(meaning)}")
    todo = ["look over `target`"] if check.doubts or not check.replies else []
    todo += ["set the variables"] if variables else []
    terminal.say(f"Next: {' and '.join(todo)}{', then: ' if todo else ''}redteam run {out}")


def _tools(draft: Draft) -> str:
    http = draft.settings()
    if not draft.check.shows_tools:
        hint = "" if "protocol" in http else ". If responses list calls, set `tools`"
        return f"none seen, so tool rules have no verdict{hint}"
    if "protocol" in http:
        return "the protocol shows the calls"
    if "usedTools" in http["tools"] and "tools_optional" not in http:
        return f"{http['tools']}. If it is left out when no tool ran, set `tools_optional: true`"
    return str(http["tools"])
