"""The app scope: opening, copying and deleting sessions."""
