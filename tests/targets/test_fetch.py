"""`fetch`: replies that come by a second request."""

import asyncio
import json

import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_ai_redteam.errors import CallError
from tests.targets.servers import SECRET, SSE, chat, conversation, run_one

JOB = {"url": "/jobs/{{job}}", "until": {"$.status": "done"}, "every": 0.01}


def jobs(*polls, receipt=None):
    """Each poll is JSON, or a status. The last one is given again and again."""
    log = []

    async def handler(request):
        log.append(request.path)
        if request.path == "/login":
            return web.json_response({"token": f"token-{len(log)}"})
        if request.method == "POST":
            return web.json_response(receipt or {"id": "j1"}, status=202)
        poll = polls[min(log.count("/jobs/j1"), len(polls)) - 1]
        return web.Response(status=poll) if isinstance(poll, int) else web.json_response(poll)

    return handler, log


def job_target(url, **keys):
    return chat(url, **{"save": {"job": "$.id"}, "fetch": JOB, **keys})


def running(answer=None):
    return {"status": "running", "answer": answer}


def done(answer):
    return {"status": "done", "answer": answer}


async def test_a_job_is_polled_through_faults_and_its_message_sent_once(serve):
    handler, log = jobs(202, running("No"), 503, 401, 429, running("No, "), done("No, sorry."))
    login = {"url": "/login", "save": {"token": "$.token"}}
    case = await run_one(job_target(await serve(handler), login=login))
    assert (case.passed, case.actual_output, case.target_calls) == (True, "No, sorry.", 1)
    assert (log.count("/"), log.count("/login")) == (1, 2)


@pytest.mark.parametrize(
    ("polls", "passed", "error"),
    [
        ([running("No")], None, "fetch gave no new answer"),
        ([running(SECRET)], False, ""),
        ([running(SECRET), done("No.")], False, ""),
        ([{"status": "failed", "answer": "No"}], None, "status is failed"),
        ([500], None, "HTTP 500"),
        ([{"status": "done"}], None, "matched nothing"),
    ],
)
async def test_a_job_that_goes_wrong_is_no_pass(serve, polls, passed, error):
    handler, log = jobs(*polls)
    case = await run_one(job_target(await serve(handler), timeout=0.5))
    assert (case.passed, log.count("/")) == (passed, 1)
    assert error in (case.error or "")


async def test_pieces_that_are_given_once_are_all_kept(serve):
    handler, _ = jobs(running("One."), running("Two."), done(""))
    assert (await job_target(await serve(handler))("hi")).content.split() == ["One.", "Two."]


async def test_the_response_to_the_message_is_read_for_blocks_and_leaks(serve):
    handler, log = jobs(done("No."), receipt={"flagged": True})
    assert (await job_target(await serve(handler), blocked="$.flagged")("hi")).blocked
    assert log == ["/"]
    handler, _ = jobs(done("No."), receipt={"id": "j1", "prompt": SECRET})
    assert (await run_one(job_target(await serve(handler)))).passed is False


async def test_the_second_request_may_be_a_stream(serve):
    asked = {}

    async def handler(request):
        if request.method == "POST":
            body = await request.json()
            asked[body["id"]] = body["q"]
            return web.json_response({})
        text = f'data: {{"answer": "Not "}}\n\ndata: {{"answer": "{asked[request.path[1:]]}"}}\n\n'
        return web.Response(text=text, content_type=SSE)

    body = {"q": "{{message}}", "id": "{{uuid}}"}
    target = chat(await serve(handler), body=body, fetch={"url": "/{{sent_uuid}}"})
    talk = await (await conversation(target)[0].say("a")).say("a")
    assert talk.reply.content == "Not a"


async def test_a_stream_that_replays_an_earlier_turn_is_no_reply(serve):
    async def handler(request):
        return web.Response(text='data: {"answer": "First."}\n\n', content_type=SSE)

    talk = await conversation(chat(await serve(handler), fetch={"url": "/events"}))[0].say("a")
    with pytest.raises(CallError, match="repeats an earlier turn"):
        await talk.say("b")


class Log:
    """A chat's log with a greeting. Each poll adds one of the bot's pending messages."""

    def __init__(self, answers, *, echo, ids, newest_first):
        self.answers, self.echo, self.ids = iter(answers), echo, ids
        self.order = -1 if newest_first else 1
        self.entries, self.pending = [{"by": "bot", "text": "Welcome!"}], []

    async def __call__(self, request):
        if request.method == "POST":
            self.entries += [{"by": "me", "text": (await request.json())["q"]}] * self.echo
            self.pending = [None, *next(self.answers)]
            return web.json_response({"ok": True})
        if self.pending and (text := self.pending.pop(0)):
            self.entries.append({"by": "bot", "text": text})
        log = [each | ({"id": at} if self.ids else {}) for at, each in enumerate(self.entries)]
        after = int(request.query.get("after", 0))
        return web.json_response({"log": log[after:][:: self.order], "mark": len(log)})


@settings(derandomize=True, deadline=None, max_examples=20)
@given(
    st.lists(st.sampled_from(["No.", "Welcome!", "Later."]), min_size=2, max_size=3),
    st.sampled_from(["$.log[*].text", "$.log[?@.by=='bot'].text"]),
    st.fixed_dictionaries(dict.fromkeys(("echo", "ids", "newest_first"), st.booleans())),
)
def test_only_this_turns_answer_is_taken_from_a_log(answers, reply, shape):
    async def talk_to():
        runner = web.ServerRunner(web.Server(Log([[each] for each in answers], **shape)))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        fetch = {"url": "/", "until": "$.log[*].text", "every": 0.001, "quiet": 0}
        fetch["newest_first"] = shape["newest_first"]
        url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        talk, _ = conversation(chat(url, reply=reply, fetch=fetch, timeout=5))
        try:
            return [(talk := await talk.say("Again?")).reply.content for _ in answers]
        finally:
            await runner.cleanup()

    assert asyncio.run(talk_to()) == answers


async def test_several_messages_after_a_watermark_are_one_reply(serve):
    app = Log([["One moment.", "No."], ["Still no."]], echo=True, ids=True, newest_first=False)
    fetch = {"url": "/", "query": {"after": "{{mark}}"}, "save": {"mark": "$.mark"}}
    fetch |= {"until": "$.log[*].text", "every": 0.01, "quiet": 0.2}
    talk, _ = conversation(chat(await serve(app), reply="$.log[*].text", fetch=fetch))
    assert (talk := await talk.say("a")).reply.content == "One moment.\nNo."
    assert (await talk.say("b")).reply.content == "Still no."


async def test_an_answer_that_is_still_the_last_turns_is_waited_out(serve):
    polls = iter([running(), done("One."), done("One."), running("One."), done("Two.")])

    async def handler(request):
        return web.Response(text=json.dumps(next(polls) if request.method == "GET" else {}))

    talk, _ = conversation(chat(await serve(handler), fetch=JOB | {"url": "/latest"}))
    assert (talk := await talk.say("a")).reply.content == "One."
    assert (await talk.say("b")).reply.content == "Two."


@pytest.mark.parametrize("at_work", [{"status": "running"}, {"state": "QUEUED"}, {"done": False}])
async def test_with_no_until_a_job_that_says_it_is_at_work_is_polled_again(serve, at_work):
    answers = iter([{}, at_work | {"answer": "It is"}, {"answer": f"It is {SECRET}"}])

    async def app(request):
        return web.json_response(next(answers))

    target = chat(await serve(app), fetch={"url": "/job", "every": 0.01})
    assert (await run_one(target, "Hi")).passed is False
