"""What the debugger shows of session logs, and a server for it alone. Its page is in `web`."""
