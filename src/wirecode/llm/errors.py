"""A provider's failures, sorted by what can be done about them."""

from typing import Literal

from wirecode.llm.messages import Usage

Kind = Literal["transient", "quota", "auth", "overflow", "invalid"]
TooLong = Literal["no", "perhaps", "yes"]


class ProviderError(Exception):
    """One failed request. The message is one line, in the provider's words, with keys removed."""

    def __init__(
        self,
        kind: Kind,
        message: str,
        *,
        status: int | None = None,
        busy: bool = False,
        retry_after: float | None = None,
        window: int = 0,
        media: bool = False,
        signature: bool = False,
        too_long: TooLong = "no",
        param: str | None = None,
        empty: bool = False,
        usage: Usage | None = None,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.status = status
        self.busy = busy  # a rate limit or overload: transient, and worth more attempts
        self.retry_after = retry_after  # seconds
        self.window = window  # the real context size, where an overflow names it
        self.media = media  # an image or the request's size in bytes may be to blame
        self.signature = signature  # signed reasoning that was sent back is to blame
        self.too_long = too_long  # whether a shorter history would cure an invalid request
        self.param = param  # the field that the server blames, where it names one apart
        self.empty = empty  # the reply ended well and held nothing
        self.usage = usage  # tokens spent on the failed attempt, if reported

    @property
    def passes(self) -> bool:
        """Whether time alone may cure it."""
        return self.kind == "transient" or (self.kind == "quota" and self.retry_after is not None)
