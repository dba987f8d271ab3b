"""Slash commands. They run here, so each means the same in every client."""
