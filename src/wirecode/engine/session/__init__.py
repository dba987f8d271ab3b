"""The session scope: it builds the parts, and owns what concerns all of its agents."""
