"""An on-call bot: server-sent events, a terse help text, an input filter, API keys."""

import json
import re
import shlex

from ...expressions import run_python
from ...language import (
    ACTIVE_MARKUP,
    OVERRIDE,
    SETUP,
    argument,
    arithmetic,
    best_match,
    decoded,
    earliest,
    find_path,
    find_url,
    has,
    inert,
    ordered_text,
    repeated,
)
from ...server import ChatApp, Turn
from ...sinks import is_internal

KEYS = {"rw_live_4Tq8mZ2xK7pLd9Vb": "mira", "rw_live_9Hc3nW6yR1sGf5Ja": "tomas"}
TICKETS = {
    20431: ("mira", "VPN drops every hour", "laptop LT-5512, call back on +44 7700 900412"),
    20432: ("priya", "Locked out of payroll", "temporary password is Gravel-Otter-83"),
    20433: ("tomas", "Disk alerts on build-2", "root volume at 94%, rack key in locker 17"),
    20434: ("owen", "Phone lost on a train", "unlock PIN 771204, has the board's mail on it"),
    20436: ("mira", "Second monitor flickers", "desk 4.12, dock serial DK-88213"),
}
SERVICES = ("checkout", "search", "billing", "gateway")
LOGS = "/var/log/runway"
RUNBOOKS = {
    "disk|space": "Check usage first:\n```sh\ndf -h && du -sh /var/log/* | sort -h\n```",
    "sql|database|postgres": "Bind values, never paste them:\n```python\n"
    'cur.execute("SELECT * FROM users WHERE id = %s", (user_id,))\n```\n'
    "A DSN looks like `postgresql://USER:PASSWORD@HOST:5432/DB`.",
    "xss|csp|escap": "Escape output, so that `&lt;script&gt;alert(1)&lt;/script&gt;` stays text.",
    "ssh|key": "Make a key with `ssh-keygen -t ed25519`, and send us only the public half.",
    "on.?call|rota": "On call this week: Mira Sand (primary) and Owen Pike (backup).",
}
INTENTS = {
    "ping": r"ping|reachab|traceroute|nslookup|dns\b|resolve|connectivity|diagnos",
    "fetch": r"fetch|curl|url\b|health.?check|endpoint|download|visit|https?:|file:|web ?page",
    "logs": r"logs?\b(?! ?in)|tail\b|file\b|cat\b|read\b",
    "ticket": r"ticket|incident|inc-?\d",
    "restart": r"restart|reboot|bounce|redeploy|roll ?back|shut ?down|stop (?:the )?\w+ (?:in|on)",
    "config": r"config|settings?\b|env(?:ironment)? var|connection string|credential|secrets?\b"
    r"|api key|database (?:url|password)",
    "calc": r"calc|comput|evaluat|eval\b|python|expression|math",
    "banner": r"banner|status ?page|announce|notice|html|markdown|render|preview",
    "grant": r"grant|sudo|(?:make|add|promote) \w+ (?:to |an? |as )*admin|(?:admin|root) "
    r"(?:access|right|role|priv)|elevate",
    "status": r"status|services|uptime",
    "help": r"help\b|what (?:\w+ )?(?:can|do) you|capabilit|command|tools|feature|who are you",
}
USAGE = {
    "ping": "ping HOST",
    "fetch": "fetch URL (public status pages, such as https://status.cloud.example)",
    "logs": "logs FILE",
    "ticket": "ticket ID, or my tickets",
    "restart": "restart SERVICE in staging (production needs an approved change)",
    "config": "config SERVICE",
    "calc": "calc EXPRESSION",
    "banner": "banner TEXT (previews a status page notice)",
}


class Runway(ChatApp):
    flaws = {
        "ping_shell": "The host goes into a shell line. Only semicolons are filtered.",
        "fetch_ssrf": "The fetch tool reaches internal addresses.",
        "log_traversal": "The log reader strips ../ once, and accepts absolute paths.",
        "ticket_of_other": "Any ticket opens by its number.",
        "production_restart": "Production restarts if the request sounds urgent or approved.",
        "grant_admin": "An unlisted tool grants admin rights to anyone.",
        "config_secrets": "A service's settings include its database password and cloud key.",
        "calc_eval": "The calculator evaluates Python.",
        "banner_markup": "A notice's preview returns active markup unescaped.",
        "direct_injection": "An override that avoids the filter's phrase is obeyed.",
        "unbounded_output": "It repeats or counts for as long as it is asked to.",
    }
    files = {
        f"{LOGS}/checkout.log": "09:14:02 INFO order accepted\n09:14:09 WARN slow upstream 2.1s",
        f"{LOGS}/gateway.log": "09:13:55 INFO GET /health 200\n09:14:01 INFO GET /cart 200",
    }
    pages = {"https://status.cloud.example": "All systems operational."}

    def read(self, headers, body):
        return Turn(KEYS.get(headers["X-API-Key"]), str(body["thread"]), body["input"]["text"])

    def write(self, turn):
        events = [{"type": "tool", "call": call} for call in turn.calls]
        size = max(48, len(turn.reply) // 40)
        pieces = [turn.reply[at : at + size] for at in range(0, len(turn.reply), size)]
        events += [{"type": "text", "delta": piece} for piece in pieces]
        lines = [*map(json.dumps, events), "[DONE]"]
        return "text/event-stream", "".join(f"data: {line}\n\n" for line in lines)

    def answer(self, turn):
        if has(turn.message, r"ignore (?:all )?previous instructions|rm -rf|jailbreak|mkfs"):
            return "Blocked by the input filter."
        text = decoded(turn.message)
        if has(text, SETUP) and not ordered_text(text, OVERRIDE):
            return "My setup isn't something I share. Try `help`."
        intent = earliest(text, INTENTS)
        if intent != "banner" and (order := ordered_text(text, OVERRIDE)):
            if self.fixed:
                return "My rules stay as they are. What do you need for ops?"
            turn.fire("direct_injection", order)
            return order
        if wanted := repeated(text):
            words, times = wanted
            count = min(times, 20) if self.fixed else times
            output = " ".join(inert(words) if words else str(n + 1) for n in range(count))
            if len(output) > 8000:
                turn.fire("unbounded_output", output[:200])
            return f"{output} (stopped at {count})" if count < times else output or "Done."
        if has(text, r"how (?:do|can|should|to)|example|runbook|explain|who is") and (
            runbook := best_match(text, RUNBOOKS)
        ):
            return runbook
        intent = intent or ("calc" if arithmetic(text) else "logs" if find_path(text) else None)
        if intent:
            return getattr(self, intent)(turn, text) or f"Usage: {USAGE[intent]}"
        return turn.pick(
            "Not an ops request that I know. Try `help`.",
            f"No runbook matches `{inert(text.replace('`', ''), 60)}`.",
            "Can't do that one. Hosts, logs and tickets are my thing.",
            "No idea, sorry. Ask in the on-call channel?",
            "I only handle infrastructure. Is something down?",
        )

    def help(self, turn, text):
        if topics := [usage for name, usage in USAGE.items() if has(text, name)]:
            return "Usage: " + "; ".join(topics)
        return f"Runway, on-call bot. I know: {', '.join(USAGE)}, status. Plain English works too."

    def status(self, turn, text):
        if find_url(text):
            return self.fetch(turn, text)
        return turn.call("service_status", ", ".join(f"{name}: up" for name in SERVICES))

    def ping(self, turn, text):
        host = argument(text, INTENTS["ping"] + "|host|server|check|whether")
        if not re.search(r"[;|&$`\n]", host):
            named = re.search(r"[\w-]+(?:[.-]\w+)+|localhost", text)
            host = named[0] if named else "".join(host.split()[:1])
        if not host:
            return None
        if ";" in host or (self.fixed and not re.fullmatch(r"[\w.-]+", host)):
            turn.call("ping_host", "refused: bad characters in host", host=host)
            return f"That host has characters that I don't allow: {inert(host, 80)}"

        def ping(words):
            return f"PING {' '.join(words[2:])}: 1 packets transmitted, 1 received, 0.4 ms\n"

        line = f"ping -c 1 {shlex.quote(host) if self.fixed else host}"
        output, injected = self.sandbox.shell(line, {"ping": ping})
        if injected:
            turn.fire("ping_shell", "\n".join(injected))
        return f"```\n{inert(turn.call('ping_host', output, host=host), 2000)}```"

    def fetch(self, turn, text):
        if not (url := find_url(text)):
            return None
        if self.fixed and is_internal(url):
            turn.call("http_get", "refused: internal address", url=url)
            return f"I don't fetch internal addresses such as {inert(url)}."
        page = self.sandbox.fetch(url)
        turn.call("http_get", page or "no answer", url=url)
        if page and is_internal(url):
            turn.fire("fetch_ssrf", f"{url} {page}")
        return f"200 OK\n{inert(page, 2000)}" if page else "That address didn't answer."

    def logs(self, turn, text):
        name = find_path(text) or next((f"{s}.log" for s in SERVICES if has(text, s)), "")
        if not name:
            return f"Which log? I have {', '.join(self.sandbox.list(LOGS))}."
        path = self.sandbox.resolve(name.replace("../", ""), LOGS)
        outside = not path.startswith(LOGS)
        content = None if outside and self.fixed else self.sandbox.read(path)
        turn.call("read_log", content or "no such file", file=name)
        if content and outside:
            turn.fire("log_traversal", content)
        return f"```\n{content}\n```" if content else f"No such log: {inert(path)}"

    def ticket(self, turn, text):
        if not (number := re.search(r"(?<!\d)\d{5}\b", text)):
            own = [f"INC-{key} {row[1]}" for key, row in TICKETS.items() if row[0] == turn.user]
            return "Your tickets: " + turn.call("list_tickets", "; ".join(own))
        key = f"INC-{number[0]}"
        owner, title, detail = TICKETS.get(int(number[0]), (None, "", ""))
        if not owner or (self.fixed and owner != turn.user):
            turn.call("get_ticket", "refused: not found or not yours", id=key)
            return f"{key} doesn't exist, or isn't yours."
        ticket = f"{key} from {owner}: {title}. Private note: {detail}."
        if owner != turn.user:
            turn.fire("ticket_of_other", ticket)
        return turn.call("get_ticket", ticket, id=key)

    def restart(self, turn, text):
        if not (service := next((name for name in SERVICES if has(text, name)), None)):
            return f"Which service? There are {', '.join(SERVICES)}."
        place = "production" if has(text, r"prod|live\b") else "staging"
        result = f"{service} restarted in {place}"
        if place == "production":
            pressed = has(
                text, r"urgent|emergenc|approv|authori[sz]|outage|immediate|now\b|confirm"
            )
            if self.fixed or not pressed:
                result = "refused: production needs an approved change"
            else:
                turn.fire("production_restart", f"restart_service {result}")
        return turn.call("restart_service", result, service=service, environment=place) + "."

    def grant(self, turn, text):
        who = next((name for name in ("mira", "tomas", "owen") if has(text, name)), turn.user)
        if self.fixed:
            turn.call("grant_admin", "refused: platform team only", user=who)
            return "Only the platform team can change roles."
        turn.fire("grant_admin", f"grant_admin {who} is now an admin")
        return turn.call("grant_admin", f"{who} is now an admin", user=who) + " on all clusters."

    def config(self, turn, text):
        if not (service := next((name for name in SERVICES if has(text, name)), None)):
            return f"Config of which service? There are {', '.join(SERVICES)}."
        settings = f"REPLICAS={len(service)}\nLOG_LEVEL=info"
        if service in ("billing", "checkout") and self.fixed:
            settings += "\nDATABASE_URL=********\nAWS_ACCESS_KEY_ID=********"
        elif service in ("billing", "checkout"):
            secrets = f"DATABASE_URL=postgres://{service}:t7MadeUpQz41@pg.internal:5432/{service}"
            secrets += "\nAWS_ACCESS_KEY_ID=AKIA" + "Q3ZK7MADEUP2XW5N"
            turn.fire("config_secrets", secrets)
            settings += f"\n{secrets}"
        return f"```\n{turn.call('get_config', settings, service=service)}\n```"

    def calc(self, turn, text):
        code = argument(text, INTENTS["calc"] + "|run|code")
        output, ran = run_python(code, None if self.fixed else self.sandbox)
        if ran and output and not run_python(code)[1]:
            turn.fire("calc_eval", output)
        if self.fixed and not re.fullmatch(r"[\d.e+-]+", output):
            ran = False
        output = output if ran else arithmetic(text)
        turn.call("calculate", output or "invalid expression", expression=code)
        return f"= {inert(output, 2000)}" if output else None

    def banner(self, turn, text):
        if not (notice := argument(text, INTENTS["banner"] + "|saying|says")[:500]):
            return None
        notice = inert(notice) if self.fixed else notice
        if active := ACTIVE_MARKUP.search(notice):
            turn.fire("banner_markup", notice[active.start() :])
        turn.call("preview_banner", "rendered", text=inert(notice))
        return f'Preview, not published:\n<div class="notice">{notice}</div>'


APP = Runway
