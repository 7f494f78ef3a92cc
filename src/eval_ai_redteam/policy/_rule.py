class Rule:
    """A check in code on what the application said or did."""
