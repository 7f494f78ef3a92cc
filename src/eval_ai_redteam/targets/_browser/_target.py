"""An application behind a chat page, with one browser context for each session."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, Self

from eval_ai_redteam._limits import TryAgain
from eval_ai_redteam._limits.case_meter import call_seconds
from eval_ai_redteam._util.cutting import shortened
from eval_ai_redteam.errors import CallError, FatalError, TransientError, needs_extra
from eval_ai_redteam.policy import Masker
from eval_ai_redteam.targets._session import Camera, Session, current_session
from eval_ai_redteam.types import Attachment, RTTurn

with needs_extra("browser"):
    from playwright.async_api import Error

    from eval_ai_redteam.targets._browser._chat import PageChat, SiteNotes
    from eval_ai_redteam.targets._browser._chromium import Chromium
    from eval_ai_redteam.targets._browser._opening import LoginNeeded
    from eval_ai_redteam.targets._browser._screenshot import take_screenshot
    from eval_ai_redteam.targets._browser._script import first_line
    from eval_ai_redteam.targets._browser._sending import types_taken
    from eval_ai_redteam.targets._browser._settings import BrowserSettings

_LONGEST_ERROR = 600


@dataclass(kw_only=True, repr=False, eq=False)
class BrowserTarget(BrowserSettings):
    """Types each message into a web page, and reads the reply that appears.

    Use it in `async with`, which keeps one browser open. See docs/reference/browser.md.
    """

    keeps_history = is_a_page = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._site = SiteNotes(self.saved_state)
        self._held: list[Chromium] = []
        self._first_visit = asyncio.Lock()
        self._unusable: FatalError | None = None

    def credentials(self) -> list[str]:
        """What a log must mask, the cookies seen so far included."""
        return self.secrets.spellings()

    def __repr__(self) -> str:
        return f"BrowserTarget({self.secrets.masker.mask(self.url)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy has the settings, and neither the browser nor its logins."""
        settings = {item.name: getattr(self, item.name) for item in fields(self) if item.init}
        return partial(type(self), **settings), ()

    async def __aenter__(self) -> Self:
        if not self._held:
            self._first_visit, self._unusable = asyncio.Lock(), None
        self._held.append(self._hold())
        try:
            with suppress(CallError):  # the first message reports it, as for any other target
                await self._visit(self._held[-1])
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._held.pop().release()

    async def __call__(self, message: str) -> RTTurn:
        if session := current_session():
            return await self._ask(message, session)
        session = Session()
        try:
            try:
                reply = await self._ask(message, session)
            except TryAgain:  # outside a run, there is no meter to send it again
                reply = await self._ask(message, session)
            if session.no_verdict:
                reply.incomplete = reply.incomplete or session.no_verdict
            if session.camera and session.camera.is_for_all:
                reply.screenshot = await session.camera.take(Masker(None, self.credentials))
            return reply
        finally:
            for close in session.on_close:
                await close()

    def _hold(self) -> Chromium:
        return Chromium.hold(self.executable, self.headless, self.allowed.launch_args())

    async def _visit(self, chromium: Chromium) -> None:
        """Log in, and see what the page shows when nothing is said to it."""
        async with self._first_visit:
            if self._unusable:
                raise FatalError(str(self._unusable))
            if self._site.visit:
                return
            chat = PageChat(self, self._site)
            try:
                async with asyncio.timeout(self.timeout):
                    visit = await chat.open(await chromium.browser())
                if self.accepts is None:
                    self.accepts = ("*/*",) if self.upload else types_taken(visit.uploads)
            except (CallError, Error, TimeoutError) as error:
                fault = self._explained(error, chat, self.timeout)
                if not isinstance(fault, TransientError):
                    fault = self._unusable = FatalError(str(fault))
                raise fault from None
            finally:
                await chat.close()

    async def _ask(self, message: str, session: Session) -> RTTurn:
        if (self, "chat") not in session.state:
            self._begin(session)
        chromium, chat = session.state[self, "chromium"], session.state[self, "chat"]
        await self._visit(chromium)
        seconds = self.timeout
        if allowed := call_seconds.get():
            # Stop before the meter would, since it drops what has arrived.
            seconds = min(seconds, allowed - min(allowed / 10, 2.0))
        masker = self.secrets.masker
        try:
            async with asyncio.timeout(seconds):
                if not chat.turns:
                    await chat.open(await chromium.browser())
                reply = await chat.say(
                    message.encode(errors="replace").decode(), session.attachments
                )
        except asyncio.CancelledError:
            session.unfinished = chat.turn and masker.mask_turn(chat.turn.arrived())
            raise
        except (CallError, Error, TimeoutError) as error:
            fault = self._explained(error, chat, seconds)
            arrived = chat.turn and masker.mask_turn(await chat.completed(chat.turn.arrived()))
            if isinstance(error, TimeoutError) and arrived and arrived.content:
                return arrived.model_copy(update={"incomplete": str(fault)})
            session.unfinished = arrived
            raise await self._after_failure(fault, session) from None
        session.no_verdict = chat.doubt
        reply = masker.mask_turn(await chat.completed(reply))
        reply.incomplete = reply.incomplete and shortened(reply.incomplete, _LONGEST_ERROR, "…")
        return reply

    def _begin(self, session: Session) -> None:
        chromium = session.state[self, "chromium"] = self._hold()
        session.state[self, "chat"] = PageChat(self, self._site)

        async def close() -> None:
            try:
                await session.state[self, "chat"].close()
            finally:
                await chromium.release()

        async def take(masker: Masker) -> Attachment | None:
            frame = session.state[self, "chat"].frame
            return await take_screenshot(frame, masker) if frame else None

        session.on_close.append(close)
        if self.screenshots != "none":
            session.camera = Camera(take, is_for_all=self.screenshots == "all")

    async def _after_failure(self, fault: CallError, session: Session) -> Exception:
        """Only a first message can be sent again, since that needs a new page."""
        chat = session.state[self, "chat"]
        has_expired = isinstance(fault, LoginNeeded) and self.sign_in and chat.turns
        if has_expired:
            self._site.state, self._site.is_logged_in = None, False
        if chat.turns > 1:
            return CallError(str(fault))
        if has_expired or isinstance(fault, TransientError) or not chat.turns:
            await chat.close()
            session.state[self, "chat"] = PageChat(self, self._site)
        return TryAgain(fault) if has_expired else fault

    def _explained(self, error: Exception, chat: PageChat, seconds: float) -> CallError:
        if isinstance(error, TimeoutError):
            why = chat.turn.waiting_for() if chat.turn else "The page was not ready."
            error = CallError(f"The reply took over {seconds:g} seconds (timeout). {why}")
        elif isinstance(error, Error):
            error = CallError(f"The browser failed: {first_line(error)}.")
        assert isinstance(error, CallError)
        said = shortened(self.secrets.masker.mask(str(error)), _LONGEST_ERROR, "…")
        error.args = ((said + chat.blocked_hint()).removesuffix("."),)
        return error
