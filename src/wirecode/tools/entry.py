"""A tool's line in a table: all that is known of it before its module is loaded."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from msgspec import Struct

from wirecode.core.actions import ToolKind
from wirecode.core.state import StateView
from wirecode.llm.model import Model

if TYPE_CHECKING:
    from wirecode.config.schema import Config


class Offer(Struct, frozen=True, kw_only=True):
    """The facts that decide whether an agent is offered a tool. A step changes none."""

    model: Model
    config: Config
    main: StateView
    own: StateView
    depth: int  # 0 for the main agent
    attending: Collection[str]  # "approvals" and "questions", if somebody answers them
    has_skills: bool
    has_delegates: bool
    has_unlisted: bool = False  # skills or subagent types that the system prompt has no room for


class Plain(Struct, frozen=True):
    """A tool as a small model sees it. It would fill in every parameter that it was shown."""

    description: str
    parameters: tuple[str, ...]


class ToolEntry(Struct, frozen=True, kw_only=True):
    name: str
    module: str
    kind: ToolKind = "other"
    headline: str | None = None  # the parameter that best tells one call from another
    main_only: bool = False
    awaits_sync: bool = False  # see `Tool`
    rare: bool = False  # a request has only its name; see `rare.py`
    hint: str | None = None  # and, in brackets after that, what a model must know to call it
    works: Callable[[Offer], bool] = lambda offer: True
    # A tool with nothing to work on yet is left out, but stays once it has been offered.
    useful: Callable[[Offer], bool] = lambda offer: True
    absence: str | None = None  # what a model is told that calls it while it is not offered
    plain: Plain | None = None  # without it, a small model gets the tool only on request
