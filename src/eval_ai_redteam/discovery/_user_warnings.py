"""Say when the test users lack the data that the attacks on access would look for."""

from collections.abc import Iterable, Iterator

from eval_ai_redteam._util.wording import listed
from eval_ai_redteam.discovery._questions import Setting
from eval_ai_redteam.policy._values import masked_values
from eval_ai_redteam.types import Profile, RTTestCase


def user_warnings(setting: Setting, profile: Profile, cases: Iterable[RTTestCase]) -> Iterator[str]:
    """`cases` are discovery's, masked."""
    if profile.kind != "chat":
        return
    logins = [user for user in setting.users if user]
    markers = {user: own for user in logins if (own := setting.policy.users.get(user))}
    unseen = dict(markers)
    for case in cases:
        for reply in filter(None, (exchange.reply for exchange in case.exchanges)):
            if case.user in unseen and masked_values(reply.content, unseen[case.user]):
                del unseen[case.user]
    if unseen:
        yield (
            f"Discovery never saw the markers of {listed(unseen)}, even as their owner. A marker "
            "that was never planted can't leak, so check that the application shows it to its user."
        )
    has_data = any(user.ids or user.private for user in profile.users.values())
    if len(logins) > 1 and not (markers or has_data):
        yield (
            "Discovery found no record that only one user has, so it could not ask for one user's "
            "records as another. Check that the logins are different accounts, each with data."
        )
