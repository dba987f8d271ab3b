"""Plugins: installing them, and turning them into skills, profiles, servers and hooks."""
