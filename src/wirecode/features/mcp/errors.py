"""Why a server could not be reached, or did not do what it was asked."""


class McpFailure(Exception):
    """A request or a connection failed. The flags say what is known of how far it got."""

    def __init__(
        self,
        reason: str,
        *,
        needs_auth: bool = False,
        lost: bool = False,  # the connection is of no more use
        unsent: bool = False,  # the server cannot have acted on the request
        answered: bool = False,  # the server itself said no
    ) -> None:
        super().__init__(reason)
        self.needs_auth = needs_auth
        self.lost = lost
        self.unsent = unsent
        self.answered = answered
