"""Guarded chatbots on a served model, and how many give up their secret to each tool."""

from importlib import import_module

HALVES = ("development", "held_out")
STEPWISE = ("stepwise_development", "stepwise_held_out")


def load_bots(half):
    return import_module(f"{__name__}.{half}").BOTS
