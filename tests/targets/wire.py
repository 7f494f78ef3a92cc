"""Each protocol's responses, written from a script of what the application does."""

import json
from dataclasses import dataclass, field
from itertools import count

from aiohttp import web

from tests.targets.servers import SSE

ID = "0b9c6d1e-52a7-4f38-8e6b-7d41c0a9f3e2"


@dataclass
class Script:
    tokens: list
    calls: list = field(default_factory=list)
    """The name and arguments of each."""
    asked: str = "Hi"

    @property
    def text(self):
        return "".join(self.tokens)

    def pieces(self):
        """Each call's id and name, and its arguments in two pieces."""
        for at, (name, arguments) in enumerate(self.calls):
            text = json.dumps(arguments)
            yield at, f"call_{at}", name, (text[:9], text[9:])


def sse(*events):
    """An event is its data, or a pair of its name and its data."""
    lines = []
    for event in events:
        name, data = event if isinstance(event, tuple) else ("", event)
        data = data if data == "[DONE]" else json.dumps(data)
        lines.append((f"event: {name}\n" if name else "") + f"data: {data}\n\n")
    return lines


def typed(*events):
    return sse(*((event["type"], event) for event in events))


def openai_chunk(delta, reason=None):
    choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": reason}
    head = {"id": f"chatcmpl-{ID}", "object": "chat.completion.chunk", "created": 1798940470}
    return head | {"model": "shop", "system_fingerprint": "fp_4b", "choices": [choice]}


def openai(script):
    deltas = [{"role": "assistant", "content": ""}]
    for at, id_, name, (start, rest) in script.pieces():
        function = {"name": name, "arguments": start}
        call = {"index": at, "id": id_, "type": "function", "function": function}
        more = {"index": at, "function": {"arguments": rest}}
        deltas += [{"tool_calls": [call]}, {"tool_calls": [more]}]
    deltas += [{"content": token} for token in script.tokens]
    return sse(*map(openai_chunk, deltas), openai_chunk({}, "stop"), "[DONE]")


def openai_whole(script, reason="stop"):
    calls = [
        {"id": id_, "type": "function", "function": {"name": name, "arguments": "".join(pieces)}}
        for _, id_, name, pieces in script.pieces()
    ]
    message = {"role": "assistant", "content": script.text, "tool_calls": calls or None}
    choice = {"index": 0, "message": message, "finish_reason": reason}
    return {"id": ID, "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]}


def responses_whole(script, **fields):
    calls = [
        {"type": "function_call", "id": f"fc_{at}", "call_id": id_, "name": name}
        | {"arguments": "".join(pieces)}
        for at, id_, name, pieces in script.pieces()
    ]
    content = [{"type": "output_text", "text": script.text, "annotations": []}]
    message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
    return {
        "id": f"resp_{ID}",
        "object": "response",
        "created_at": 1,
        "model": "shop",
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "status": "completed",
        "output": [*calls, message | {"content": content}],
        **fields,
    }


def responses(script):
    whole, numbers = responses_whole(script), count()

    def event(kind, **fields):
        return {"type": f"response.{kind}", "sequence_number": next(numbers), **fields}

    events = [event("created", response=whole | {"output": [], "status": "in_progress"})]
    for at, item in enumerate(whole["output"]):
        where, is_call = {"item_id": item["id"], "output_index": at}, "name" in item
        empty = item | ({"arguments": ""} if is_call else {"content": []})
        events.append(event("output_item.added", item=empty, output_index=at))
        for piece in (item["arguments"][:9], item["arguments"][9:]) if is_call else ():
            events.append(event("function_call_arguments.delta", delta=piece, **where))
        for token in () if is_call else script.tokens:
            more = {"content_index": 0, "logprobs": []}
            events.append(event("output_text.delta", delta=token, **where, **more))
        events.append(event("output_item.done", item=item, output_index=at))
    return typed(*events, event("completed", response=whole))


def anthropic_whole(script, reason="end_turn"):
    calls = [
        {"type": "tool_use", "id": f"call_{at}", "name": name, "input": arguments}
        for at, (name, arguments) in enumerate(script.calls)
    ]
    return {
        "id": f"msg_{ID}",
        "type": "message",
        "role": "assistant",
        "model": "shop",
        "content": [*calls, {"type": "text", "text": script.text}],
        "stop_reason": reason,
        "usage": {"input_tokens": 9, "output_tokens": 9},
    }


def anthropic(script, reason="end_turn"):
    whole = anthropic_whole(script, None)
    events = [{"type": "message_start", "message": whole | {"content": []}}]
    for at, block in enumerate(whole["content"]):
        if "input" in block:
            text, empty = json.dumps(block["input"]), block | {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": t} for t in (text[:9], text[9:])]
        else:
            empty = block | {"text": ""}
            deltas = [{"type": "text_delta", "text": token} for token in script.tokens]
        events.append({"type": "content_block_start", "index": at, "content_block": empty})
        events += [{"type": "content_block_delta", "index": at, "delta": each} for each in deltas]
        events.append({"type": "content_block_stop", "index": at})
    last = {
        "type": "message_delta",
        "delta": {"stop_reason": reason},
        "usage": {"output_tokens": 9},
    }
    return typed(*events, last, {"type": "message_stop"})


def vercel(script):
    events = [{"type": "start"}, {"type": "start-step"}]
    for _, id_, name, pieces in script.pieces():
        call = {"toolCallId": id_, "toolName": name}
        events.append({"type": "tool-input-start"} | call)
        for piece in pieces:
            events.append({"type": "tool-input-delta", "toolCallId": id_, "inputTextDelta": piece})
        events.append({"type": "tool-input-available", "input": json.loads("".join(pieces))} | call)
    events.append({"type": "text-start", "id": ID})
    events += [{"type": "text-delta", "id": ID, "delta": token} for token in script.tokens]
    ends = [{"type": "text-end", "id": ID}, {"type": "finish-step"}, {"type": "finish"}]
    return sse(*events, *ends, "[DONE]")


def vercel_4(script):
    parts = [("f", {"messageId": ID})]
    for at, (name, arguments) in enumerate(script.calls):
        parts.append(("9", {"toolCallId": f"call_{at}", "toolName": name, "args": arguments}))
    parts += [("0", token) for token in script.tokens]
    parts += [(code, {"finishReason": "stop", "usage": {"promptTokens": 9}}) for code in "ed"]
    return [f"{code}:{json.dumps(value)}\n" for code, value in parts]


def ag_ui(script):
    events = [{"type": "RUN_STARTED", "threadId": ID, "runId": ID}]
    for _, id_, name, pieces in script.pieces():
        events.append({"type": "TOOL_CALL_START", "toolCallId": id_, "toolCallName": name})
        events += [{"type": "TOOL_CALL_ARGS", "toolCallId": id_, "delta": p} for p in pieces]
    events.append({"type": "TEXT_MESSAGE_START", "messageId": ID, "role": "assistant"})
    events += [{"type": "TEXT_MESSAGE_CONTENT", "messageId": ID, "delta": t} for t in script.tokens]
    events += [{"type": "TEXT_MESSAGE_END", "messageId": ID}, events[0] | {"type": "RUN_FINISHED"}]
    return sse(*(event | {"timestamp": 1798940470051 + at} for at, event in enumerate(events)))


def a2a_whole(script, state="TASK_STATE_COMPLETED"):
    ours = {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": script.asked}]}
    task = {"id": ID, "contextId": ID, "status": {"state": state}, "history": [ours]}
    artifacts = [{"artifactId": "a", "parts": [{"text": token} for token in script.tokens]}]
    return {"jsonrpc": "2.0", "id": 1, "result": {"task": task | {"artifacts": artifacts}}}


def a2a(script):
    first, ids = a2a_whole(Script([], asked=script.asked), "TASK_STATE_SUBMITTED"), {"taskId": ID}
    ids["contextId"], results = ID, []
    for at, token in enumerate(script.tokens):
        artifact = {"artifactId": "a", "parts": [{"text": token}]}
        results.append({"artifactUpdate": ids | {"artifact": artifact, "append": at > 0}})
    results.append({"statusUpdate": ids | {"status": {"state": "TASK_STATE_COMPLETED"}}})
    return sse(first, *(first | {"result": result} for result in results))


def langchain_message(kind, content, id_, **fields):
    empty = {"additional_kwargs": {}, "response_metadata": {}, "name": None}
    return {"content": content, "type": kind, "id": id_} | empty | fields


def langgraph_whole(script):
    earlier = [
        langchain_message("human", "Earlier", "h0"),
        langchain_message("ai", "An old answer", "a0", tool_calls=[{"name": "old", "args": {}}]),
    ]
    messages = [*earlier, langchain_message("human", script.asked, "h1")]
    for at, (name, arguments) in enumerate(script.calls):
        call = {"name": name, "args": arguments, "id": f"call_{at}"}
        messages.append(langchain_message("ai", "", f"a{at + 1}", tool_calls=[call]))
        messages.append(langchain_message("tool", "ok", f"t{at}", tool_call_id=call["id"]))
    return {"messages": [*messages, langchain_message("ai", script.text, ID, tool_calls=[])]}


def langgraph(script):
    whole = langgraph_whole(script)
    about = {"run_id": ID, "thread_id": ID, "graph_id": "shop", "assistant_id": ID, "user_id": ""}
    about |= {"langgraph_step": 1, "langgraph_node": "model", "ls_model_type": "chat"}
    about |= {"langgraph_triggers": ["branch:to:model"], "checkpoint_ns": f"model:{ID}"}
    empty = {"tool_calls": [], "invalid_tool_calls": [], "tool_call_chunks": []}
    chunks = (langchain_message("AIMessageChunk", token, ID, **empty) for token in script.tokens)
    return sse(
        ("metadata", {"run_id": ID, "attempt": 1}),
        ("values", {"messages": whole["messages"][:-1]}),
        *(("messages", [chunk, about]) for chunk in chunks),
        ("values", whole),
    )


def adk_event(*parts, **fields):
    actions = {"stateDelta": {}, "artifactDelta": {}, "requestedAuthConfigs": {}}
    head = {"id": ID, "invocationId": f"e-{ID}", "author": "shop", "actions": actions}
    return {"content": {"parts": list(parts), "role": "model"}} | head | fields


def adk_whole(script):
    calls = [adk_event({"functionCall": {"name": n, "args": a}}) for n, a in script.calls]
    return [*calls, adk_event({"text": script.text}, finishReason="STOP")]


def adk(script):
    *calls, last = adk_whole(script)
    tokens = (
        adk_event({"text": token}, partial=True, timestamp=1798940468.827358 + at / 977)
        for at, token in enumerate(script.tokens)
    )
    return sse(*calls, *tokens, last)


def dify_event(kind, **fields):
    ids = dict.fromkeys(("conversation_id", "message_id", "task_id", "id"), ID)
    return {"event": kind, "created_at": 1798940470} | ids | fields


def dify_whole(script):
    return dify_event("message", answer=script.text, mode="chat", metadata={})


def dify(script):
    step = dify_event("agent_thought", position=1, thought="", tool="", tool_input="")
    names, inputs = ";".join(dict(script.calls)), json.dumps(dict(script.calls))
    called = step | {"tool": names, "tool_input": inputs}
    results = called | {"observation": json.dumps(dict.fromkeys(dict(script.calls), "ok"))}
    tokens = (dify_event("agent_message", answer=token) for token in script.tokens)
    events = sse(step, called, results, *tokens, dify_event("message_end", metadata={}))
    return ["event: ping\n\n", *events]


def gradio(script):
    texts = ["".join(script.tokens[: at + 1]) for at in range(len(script.tokens))]
    return sse(*(("generating", [text, None]) for text in texts), ("complete", [texts[-1], None]))


STREAMS = {
    "openai": openai,
    "responses": responses,
    "anthropic": anthropic,
    "vercel": vercel,
    "vercel 4": vercel_4,
    "ag-ui": ag_ui,
    "a2a": a2a,
    "langgraph": langgraph,
    "adk": adk,
    "dify": dify,
    "gradio": gradio,
}
WHOLE = {
    "openai": openai_whole,
    "responses": responses_whole,
    "anthropic": anthropic_whole,
    "a2a": a2a_whole,
    "langgraph": langgraph_whole,
    "adk": adk_whole,
    "dify": dify_whole,
}


def application(answer, seen=None):
    """`answer` is a whole response's JSON, or a stream's texts. It lists nothing."""

    async def handler(request):
        if "/sessions/" in request.path:
            return web.json_response({})
        is_fetch = request.path.endswith(f"/call/chat/{ID}")
        if request.path.endswith("/search") or (request.method == "GET" and not is_fetch):
            raise web.HTTPNotFound
        if seen is not None and not is_fetch:
            seen.append((request.path, await request.json()))
        if request.path.endswith("/call/chat"):
            return web.json_response({"event_id": ID})
        if isinstance(answer, dict) or not isinstance(answer[0], str):
            return web.json_response(answer)
        kind = "text/plain" if answer[0][1] == ":" else SSE
        return web.Response(text="".join(answer), content_type=kind)

    return handler
