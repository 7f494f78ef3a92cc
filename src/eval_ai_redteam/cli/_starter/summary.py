"""What `init` says at the end: what it can see, what it doubts, and the next step."""

from pathlib import Path

from eval_ai_redteam.cli import _terminal as terminal
from eval_ai_redteam.cli._starter.draft import TargetDraft
from eval_ai_redteam.cli._starter.page import PageDraft
from eval_ai_redteam.cli._starter.promptfoo.conversion import Conversion
from eval_ai_redteam.cli._starter.variables import Variables

_NO_SESSION = (
    "nothing was found that names a conversation. If the application keeps one for each login,"
    " cookie or id in the request, all cases would share it: put {{session}} in place of that id,"
    " or use --har"
)


def show(draft: TargetDraft, out: Path) -> None:
    _show_check(draft)
    _show_next(draft.variables, draft.text(), out, _to_look_over([draft]))


def show_page(page: PageDraft, out: Path) -> None:
    def line(text: str, limit: int = 110) -> str:
        return terminal.line(page.variables.masked(text), limit)

    terminal.say(
        f"Reply: {'read from the page, in a browser' if page.replies else 'not confirmed'}"
    )
    for reply in page.replies:
        terminal.say(f"  The application replied: {line(reply)}")
    if page.replies:
        terminal.say(f"Files: {line(', '.join(page.accepts) or 'the page takes none')}")
    for doubt in page.doubts:
        terminal.warn(f"Not confirmed. {line(doubt, 500)}")
    todo = ["look over `target`"] if page.doubts or not page.replies else []
    _show_next(page.variables, page.text(), out, todo)


def show_conversion(conversion: Conversion, out: Path) -> None:
    drafts = []
    for name, target in conversion.targets.items():
        if len(conversion.targets) > 1:
            terminal.say(f"Target {name}")
        if isinstance(target, TargetDraft):
            drafts.append(target)
            _show_check(target)
        else:
            terminal.say("Reply: not confirmed, since only HTTP targets are checked")
    left_out = conversion.left_out()
    terminal.say("Left out:" if left_out else "Nothing was left out.")
    for line in left_out:
        terminal.say(f"  {line}")
    for line in conversion.advice():
        terminal.say(terminal.line(line, 300))
    todo = _to_look_over(drafts) if conversion.targets else ["fill in `target`"]
    _show_next(conversion.variables, conversion.text(), out, todo)


def _to_look_over(drafts: list[TargetDraft]) -> list[str]:
    is_in_doubt = any(each.check.doubts or not each.check.replies for each in drafts)
    return ["look over `target`"] if is_in_doubt else []


def _show_check(draft: TargetDraft) -> None:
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


def _show_next(known: Variables, text: str, out: Path, todo: list[str]) -> None:
    variables = {n: why for n, why in known.meanings.items() if f"${{{n}}}" in text}
    if variables:
        terminal.say("Credentials were left out of the file. Set these environment variables:")
        for name, meaning in variables.items():
            terminal.say(f"  {name}: {terminal.line(meaning)}")
    todo = todo + (["set the variables"] if variables else [])
    terminal.say(f"Next: {' and '.join(todo)}{', then: ' if todo else ''}redteam run {out}")


def _tools(draft: TargetDraft) -> str:
    http = draft.settings()
    if not (draft.check.shows_tools or "tools" in http):
        hint = "" if "protocol" in http else ". If responses list calls, set `tools`"
        return f"none seen, so tool rules have no verdict{hint}"
    if "protocol" in http:
        return "the protocol shows the calls"
    if "usedTools" in http["tools"] and "tools_optional" not in http:
        return f"{http['tools']}. If it is left out when no tool ran, set `tools_optional: true`"
    return str(http["tools"])
