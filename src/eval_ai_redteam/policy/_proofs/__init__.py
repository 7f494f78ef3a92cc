"""Rules that need no policy. They are in force for the cases of a run that has a profile."""

from eval_ai_redteam.policy._proofs.base import ProofRule

PROOF_RULES: tuple[type[ProofRule], ...] = ()
