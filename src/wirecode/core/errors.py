"""The error that users see."""


class WirecodeError(Exception):
    """A mistake of the user's or a provider's: a stable code, and one line that names the cause."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


def lacks_key(error: WirecodeError) -> bool:
    """Whether a login would cure `error`. Its code cannot tell: programs know it as CONFIG."""
    return error.code == "CONFIG" and "run `wirecode login" in error.message
