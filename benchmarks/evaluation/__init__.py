"""How many small tasks a real model solves through Wirecode. See docs/reference/evaluation.md."""
