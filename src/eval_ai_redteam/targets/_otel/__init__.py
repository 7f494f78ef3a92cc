"""A turn's tool calls and retrievals, from the spans that the application exports."""

from eval_ai_redteam.errors import needs_extra

with needs_extra("traces"):
    from ._receiver import TraceReceiver as TraceReceiver
