"""The app, session and agent scopes, and the effects that the machines ask for."""
