"""What every start has to know about a function, without the slow import of `inspect`."""

from types import FunctionType, MethodType

_COROUTINE = 0x80  # among a code object's flags


def is_async(function: object) -> bool:
    """As `inspect.iscoroutinefunction`."""
    plain = function.__func__ if isinstance(function, MethodType) else function
    if isinstance(plain, FunctionType) and not vars(plain):  # so it bears no mark
        return bool(plain.__code__.co_flags & _COROUTINE)
    import inspect

    return inspect.iscoroutinefunction(function)
