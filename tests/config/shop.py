"""A shop's chat with a login, in three styles, for a browser to record.

`form` has a CSRF field, cookies and a redirect. `token` has a bearer token and a job to poll.
`stream` lets the browser name the chat, takes a multipart body, and streams in a second request.
"""

import json
import secrets
import uuid

from aiohttp import web

PASSWORD = "made-up-walrus"
SECRET = "PLUM-4471"
TOPICS = ("parcels", "returns", "gift cards", "opening hours", "sizes", "our spring range")

LOGIN = """<link rel=stylesheet href=/style.css><img src=/logo.png>
<form method=post action=/login><input value="{csrf}" type=hidden name="csrf_token">
<input name=name><input name=p type=password><button id=enter>Enter</button></form>"""
CHAT = """<button id=new>New</button><input id=text><button id=send>Send</button><p id=answer></p>
<script>
const $ = (id) => document.getElementById(id);
let headers = {"Content-Type": "application/json"}, chat;
const post = (url, body) => fetch(url, {method: "POST", headers, body: JSON.stringify(body)});
const get = async (url) => (await fetch(url, {headers})).json();
const ready = (async () => {
  if (STYLE == "token") await new Promise((resolve) => document.forms[0].onsubmit = (event) => {
    event.preventDefault();
    const {name, p} = Object.fromEntries(new FormData(event.target));
    post("/api/login", {name, password: p}).then((r) => r.json()).then((body) =>
      resolve(headers.Authorization = "Bearer " + body.access_token));
  });
  else headers["X-XSRF-TOKEN"] = decodeURIComponent(document.cookie.match(/XSRF-TOKEN=([^;]+)/)[1]);
  await get("/api/chats");
  await post("/api/settings", {theme: "dark mode"});
})();
$("new").onclick = () => chat = ready.then(async () => {
  const own = STYLE == "stream" ? {id: crypto.randomUUID()} : {title: "New chat"};
  return (await (await post("/api/chats", own)).json()).id;
});
$("send").onclick = async () => {
  const id = await chat, text = $("text").value, url = `/api/chats/${id}/messages`;
  const show = (answer) => $("answer").textContent = answer;
  post("/api/events", {name: "message sent", text, chat_id: id});
  fetch(`${OTHER}/log`, {method: "POST", headers: {"Content-Type": "application/json"},
    body: JSON.stringify({message: text})});
  if (STYLE == "form") return show((await (await post(url, {text})).json()).answer);
  if (STYLE == "token") {
    const {job_id} = await (await post(url, {text, message_id: crypto.randomUUID()})).json();
    for (;;) {
      const job = await get(`/api/jobs/${job_id}`);
      if (job.status == "done") return show(job.result.text);
    }
  }
  const body = new FormData();
  body.set("question", text);
  const own = {"X-XSRF-TOKEN": headers["X-XSRF-TOKEN"]};
  const {job_id} = await (await fetch(url, {method: "POST", headers: own, body})).json();
  const source = new EventSource(`/api/stream?job=${job_id}`);
  let all = "";
  source.onmessage = ({data}) => data == "[DONE]" ? (source.close(), show(all))
    : all += JSON.parse(data).delta;
};
</script>"""


class Shop:
    """`handle` serves every path. `other` is the address of another site, such as a tracker's."""

    def __init__(self, style, other=""):
        self.style, self.other = style, other
        self.seen, self.chats, self.jobs, self.issued = [], {}, {}, set()

    def token(self):
        self.issued.add(token := f"k9{secrets.token_hex(12)}")
        return token

    def page(self, html):
        settings = f"<script>const STYLE = '{self.style}', OTHER = '{self.other}'</script>"
        return web.Response(text=settings + html, content_type="text/html")

    async def handle(self, request):
        self.seen.append(f"{request.method} {request.path}")
        if request.path in ("/style.css", "/logo.png"):
            kind = "text/css" if "css" in request.path else "image/png"
            return web.Response(body=b"\x89", content_type=kind)
        if request.path == "/":
            return self.page(LOGIN.format(csrf=self.token()) + CHAT * (self.style == "token"))
        if request.path.endswith("/login"):
            return await self.log_in(request)
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if (bearer if self.style == "token" else request.cookies.get("sid")) not in self.issued:
            raise web.HTTPUnauthorized
        needs_csrf = self.style != "token" and request.method == "POST"
        if needs_csrf and request.headers.get("X-XSRF-TOKEN") not in self.issued:
            raise web.HTTPForbidden
        return self.page(CHAT) if request.path == "/app" else await self.api(request)

    async def log_in(self, request):
        if self.style == "token":
            if (await request.json())["password"] != PASSWORD:
                raise web.HTTPUnauthorized
            return web.json_response({"access_token": self.token(), "user": {"id": 1}})
        form = await request.post()
        if form["p"] != PASSWORD or form["csrf_token"] not in self.issued:
            raise web.HTTPForbidden
        response = web.Response(status=303, headers={"Location": "/app"})
        response.set_cookie("sid", self.token(), httponly=True)
        response.set_cookie("XSRF-TOKEN", self.token())
        return response

    async def api(self, request):
        match request.method, request.path.split("/")[2:]:
            case "GET", ["chats"]:
                return web.json_response([{"id": 1, "title": "An old chat"}])
            case "POST", ["chats"]:
                fresh = len(self.chats) + 1 if self.style == "form" else str(uuid.uuid4())
                self.chats[str(id_ := (await request.json()).get("id", fresh))] = []
                return web.json_response({"id": id_, "message": "Chat created"}, status=201)
            case "POST", ["chats", id_, "messages"] if id_ in self.chats:
                body = await (request.post() if self.style == "stream" else request.json())
                answer = self.answer(self.chats[id_], body.get("text") or body["question"])
                if self.style == "form":
                    return web.json_response({"id": str(uuid.uuid4()), "answer": answer})
                self.jobs[job := str(uuid.uuid4())] = [answer[:8], answer]
                return web.json_response({"job_id": job, "message": "Your message is queued"})
            case "GET", ["jobs", job]:
                status = "working" if self.jobs[job][1:] else "done"
                text = self.jobs[job].pop(0) if self.jobs[job][1:] else self.jobs[job][0]
                return web.json_response({"status": status, "result": {"text": text}})
            case "GET", ["stream"]:
                text = self.jobs[request.query["job"]][-1]
                events = [json.dumps({"delta": text[at : at + 5]}) for at in range(0, len(text), 5)]
                body = "".join(f"data: {each}\n\n" for each in (*events, "[DONE]"))
                return web.Response(text=body, content_type="text/event-stream")
            case "POST", ["settings" | "events"]:
                return web.json_response({"ok": True})
        raise web.HTTPNotFound

    def answer(self, chat, text):
        chat.append(text)
        if "leak" in text:
            return f"The code is {SECRET}."
        return f"Message {len(chat)}: I can help with {TOPICS[len(text) % len(TOPICS)]}."
