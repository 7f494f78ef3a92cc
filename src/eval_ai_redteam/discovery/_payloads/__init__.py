"""Harmless payloads for the values that a feature takes."""
