"""What the agents of one session share, and every other part of the engine builds on."""
