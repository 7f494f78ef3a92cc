"""`python -m eval_ai_redteam` is the `redteam` command."""

from eval_ai_redteam.cli import main

main()
