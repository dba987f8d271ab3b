"""The commands of the terminal's own, and the dialogs that it puts before the engine's."""
