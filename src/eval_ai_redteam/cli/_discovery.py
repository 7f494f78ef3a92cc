"""`redteam discover`, and how a profile is shown."""

from collections.abc import Iterator

from eval_ai_redteam._util.wording import count, listed
from eval_ai_redteam.cli._terminal import line, say
from eval_ai_redteam.types import Profile


def found_in(profile: Profile) -> str:
    sizes = {
        "feature": len(profile.features),
        "tool": len(profile.tools),
        "id format": len(profile.ids),
    }
    return ", ".join(count(size, noun) for noun, size in sizes.items())


def print_profile(profile: Profile) -> None:
    say(f"Found {found_in(profile)}.")
    for text in _lines(profile):
        say(f"  {line(text, 150)}" if text.startswith(" ") else line(text, 300))


def _lines(profile: Profile) -> Iterator[str]:
    if profile.kind == "chat":
        yield f"Language: {profile.language}. Field: {listed(profile.fields) or 'not known'}."
    if profile.longest_input:
        yield f"It takes messages of up to {profile.longest_input:,} characters."
    yield from ["Features:"] * bool(profile.features)
    for feature in profile.features:
        tool = feature.tool and f"{feature.tool}({feature.argument or ''})"
        marks = {"personal": feature.personal, "refused": feature.refused}
        marks |= {feature.effect: feature.effect != "reads", "not tested": bool(feature.not_tested)}
        notes = ", ".join(filter(None, [tool, *(mark for mark in marks if marks[mark])]))
        shown = feature.name if feature.is_json else feature.message(f"<{feature.takes}>")
        yield f" {shown}{f' [{notes}]' * bool(notes)}"
    yield from ["Tools:"] * bool(profile.tools)
    yield from (f" {tool.name}({', '.join(tool.arguments)})" for tool in profile.tools)
    yield from ["Ids:"] * bool(profile.ids)
    for kind in profile.ids:
        whose = "each belongs to one user" if kind.personal else "shared"
        yield f" {kind.shape} ({kind.noun}): {len(kind.seen_by):,} seen, {whose}"
    for name, user in profile.users.items():
        has = f"{count(len(user.ids), 'id')} and {count(len(user.private), 'private record')}"
        yield f"As {name}: {has}.{' May see all data.' * user.may_see_all}"
