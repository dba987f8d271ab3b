"""The web client: a page, and the gateway between it and the server."""
