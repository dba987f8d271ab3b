"""What a model is told: its system prompt, its tools, and its situation."""
