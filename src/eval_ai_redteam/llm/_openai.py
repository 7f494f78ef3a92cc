"""OpenAI, and any server with its chat completions API."""

from typing import Any

from eval_ai_redteam._util.cutting import shortened
from eval_ai_redteam.errors import GenerationError, ModelRefused
from eval_ai_redteam.llm._base import Completion
from eval_ai_redteam.llm._failures import masked
from eval_ai_redteam.llm._sdk import SDKModel
from eval_ai_redteam.llm._structured import Messages
from eval_ai_redteam.types import Usage

_SMALLEST_CONTEXT, _CONTEXT_SLACK = 2048, 8


class OpenAILLM(SDKModel):
    """A model at OpenAI or, with `base_url`, at Azure, Ollama, vLLM, llama.cpp and the like.

    With a `base_url`, only the `api_key` given is sent, never one from the environment.
    """

    _package, _client_class, _path = "openai", "AsyncOpenAI", "/chat/completions"
    _negotiable = ("temperature", "max_tokens")

    def _body(
        self,
        messages: Messages,
        temperature: float,
        response_format: dict[str, Any] | None,
    ) -> dict[str, Any]:
        body: dict[str, Any] = {"model": self.model, "messages": messages}
        if "temperature" not in self._rejected:
            body["temperature"] = temperature
        if self.max_tokens and not self._limit_names:
            body[self._limit_name] = self.max_tokens
        if response_format:
            body["response_format"] = response_format
        if self._tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in self._tools]
        return body

    def _completion(self, reply: Any, messages: Messages) -> Completion | dict[str, Any]:
        if isinstance(reply, list):  # Gemini's errors
            return dict(reply[0])
        if reply.get("error") or reply.get("object") == "error":
            return dict(reply)
        choice = reply["choices"][0]
        finish = str(choice.get("finish_reason")).lower()
        if choice.get("error") or finish in ("error", "abort", "insufficient_system_resource"):
            return {"error": choice.get("error") or f"The generation ended with: {finish}"}
        filtered = finish.startswith("content_filter")
        message = (choice.get("message") or {}) if filtered else choice["message"]
        text, thoughts = _text_and_thoughts(message.get("content"))
        refusal, old_call = message.get("refusal"), message.get("function_call")
        completion = Completion(
            "\n".join(filter(None, [text, refusal])),
            usage=_usage(reply.get("usage")),
            reasoning=message.get("reasoning_content") or message.get("reasoning") or thoughts,
            tool_calls=message.get("tool_calls") or ([old_call] if old_call else None),
            cut_off=finish in ("length", "model_length"),
        )
        if filtered or refusal:
            cause = shortened(masked(refusal or finish, self._secrets), 300)
            raise ModelRefused(f"The model declined: {cause}", raw_text=completion)
        is_ollama = reply.get("system_fingerprint") == "fp_ollama"
        if completion.usage and _overflowed(messages, completion.usage.input_tokens, is_ollama):
            raise GenerationError(
                f"The server read only {completion.usage.input_tokens:,} tokens of a longer "
                "prompt. Raise its context length (for Ollama, OLLAMA_CONTEXT_LENGTH)",
                raw_text=completion,
            )
        return completion


def _text_and_thoughts(content: Any) -> tuple[str, str | None]:
    """Some servers give a list of parts, with the reasoning among them."""
    if content is None or isinstance(content, str):
        return content or "", None
    thoughts = (_text_and_thoughts(part.get("thinking"))[0] for part in content)
    return "".join(part.get("text") or "" for part in content), "".join(thoughts) or None


def _usage(usage: Any) -> Usage | None:
    if not usage:
        return None
    tokens_in = int(usage.get("prompt_tokens") or 0)
    # Gemini counts reasoning only in the total.
    beyond_prompt = int(usage.get("total_tokens") or 0) - tokens_in
    tokens_out = max(int(usage.get("completion_tokens") or 0), beyond_prompt)
    cached = int((usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0)
    cost = usage.get("cost")  # OpenRouter
    usd = cost if isinstance(cost, int | float) else None
    return Usage(tokens_in, tokens_out, min(cached, tokens_in), usd)


def _overflowed(messages: Messages, tokens_read: int, is_ollama: bool) -> bool:
    """Whether the server silently cut the prompt down to its context."""
    if tokens_read < _SMALLEST_CONTEXT - _CONTEXT_SLACK:
        return False
    prompt = " ".join([str(message.get("content") or "") for message in messages])
    nearest_size = 1 << ((tokens_read + _CONTEXT_SLACK).bit_length() - 1)
    fills_a_context = abs(tokens_read - nearest_size) <= _CONTEXT_SLACK
    if fills_a_context and (is_ollama or len(prompt) > 6 * tokens_read):
        return True
    return len(prompt.split()) > tokens_read  # a word is at least one token
