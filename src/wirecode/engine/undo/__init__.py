"""Checkpoints, and the rewinds that use them."""
