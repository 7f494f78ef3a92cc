"""Ways to deliver an adversarial input."""
