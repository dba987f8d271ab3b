"""The agent scope: its tools, its requests, and the gate that every call passes."""
