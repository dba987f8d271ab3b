"""The effects of the work machine: subagents, background commands and the user's own."""
