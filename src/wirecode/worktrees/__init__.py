"""Git worktrees for work that goes on side by side, and the changes in a checkout."""
