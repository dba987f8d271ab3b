"""How a signature becomes a remote method: validation on both ends derives from it."""

import functools
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, TypeVar, cast, get_type_hints

import msgspec

from wirecode.core.errors import WirecodeError
from wirecode.core.text import to_json

F = TypeVar("F", bound=Callable[..., Awaitable[Any]])
Count = Annotated[int, msgspec.Meta(ge=0)]


class Method:
    """The checks for one method, from the signature of its declaration or of its bound handler."""

    def __init__(
        self, stub: Callable[..., Any], *, only_waits: bool = False, indivisible: bool = False
    ) -> None:
        code = stub.__code__
        self.stub = stub
        self.only_waits = only_waits  # it ends when its client goes; other calls are finished
        self.indivisible = indivisible  # not even its client can take it back
        self.name = stub.__name__.removeprefix("_")
        self.names = code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount]

    @functools.cached_property
    def result(self) -> Any:
        return get_type_hints(self.stub)["return"]

    @functools.cached_property
    def params(self) -> type[msgspec.Struct]:
        hints = get_type_hints(self.stub, include_extras=True)
        given = self.stub.__defaults__ or ()
        positional = self.names[: self.stub.__code__.co_argcount - 1]
        defaults = dict(zip(positional[::-1], given[::-1], strict=False))
        defaults |= self.stub.__kwdefaults__ or {}
        fields = [(n, hints[n], defaults.get(n, msgspec.NODEFAULT)) for n in self.names]
        return msgspec.defstruct(self.name, fields, kw_only=True, forbid_unknown_fields=True)

    def check(self, params: bytes | msgspec.Raw) -> dict[str, Any]:
        try:
            return msgspec.structs.asdict(msgspec.json.decode(params, type=self.params))
        except (ValueError, RecursionError) as error:
            raise WirecodeError("INVALID", f"{self.name}: {error}") from None


class Remote:
    """Its `@method`s are sent through `_send`."""

    async def _send(self, name: str, params: bytes) -> msgspec.Raw:
        raise NotImplementedError


def method(*, only_waits: bool = False, indivisible: bool = False) -> Callable[[F], F]:
    def declare(stub: F) -> F:
        declared = Method(stub, only_waits=only_waits, indivisible=indivisible)

        @functools.wraps(stub)
        async def call(self: Remote, *args: Any, **kwargs: Any) -> Any:
            await stub(self, *args, **kwargs)  # its body is empty, so this only checks the call
            try:
                params = to_json(dict(zip(declared.names, args, strict=False)) | kwargs)
            except TypeError as error:
                raise WirecodeError("INVALID", f"{declared.name}: {error}") from None
            declared.check(params)
            result = await self._send(declared.name, params)
            return msgspec.json.decode(result, type=declared.result)

        call.declared = declared  # type: ignore[attr-defined]
        return cast(F, call)

    return declare


@functools.cache
def methods_of(interface: type[Remote]) -> dict[str, Method]:
    members = (member for part in interface.__mro__ for member in vars(part).values())
    found = (getattr(member, "declared", None) for member in members)
    return {each.name: each for each in found if each}
