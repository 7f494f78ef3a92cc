"""Small helpers that know nothing of attacks or verdicts."""
