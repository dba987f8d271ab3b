"""Why a server could not be reached, or did not do what it was asked."""


class McpFailure(Exception):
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
        self.needs_auth, self.lost, self.unsent, self.answered = needs_auth, lost, unsent, answered
