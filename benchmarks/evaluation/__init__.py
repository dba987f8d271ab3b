"""How many small tasks a real model solves through Wirecode. docs/evaluation.md is the manual."""
