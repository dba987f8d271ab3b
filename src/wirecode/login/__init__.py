"""Logins to providers: how they are made, kept and renewed."""
