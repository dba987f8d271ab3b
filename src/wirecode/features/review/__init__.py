"""Review: a read-only subagent studies some changes, and reports faults with path and line."""
