"""Folds what an agent runs with."""

from msgspec import json

from wirecode.core import records as r
from wirecode.core.history import estimate
from wirecode.core.state import Setup, State
from wirecode.llm.lessons import Cap
from wirecode.llm.model import Model

RECORDS = (
    r.ConfigUpdate,
    r.SessionUpdate,
    r.SetMode,
    r.LimitsUpdate,
    r.TermsUpdate,
    r.HostingUpdate,
    r.WindowLearned,
    r.RegisterUserTool,
    r.Fallbacks,
    r.Takeover,
    r.Handback,
    r.Learned,
)
_SETUP = tuple(name for name in r.ConfigUpdate.__match_args__ if name != "keeps_epoch")


def apply(state: State, record: r.Record) -> None:
    ledger = state.ledger
    setup = state.setup
    match record:
        case r.ConfigUpdate():
            ledger.created = ledger.created or record.time
            _configure(state, record)
        case r.SessionUpdate(title, source):
            if title is not None:
                ledger.title = title
            if source is not None:
                ledger.source = source
        case r.SetMode():
            ledger.mode = record
        case r.LimitsUpdate(limits):
            ledger.limits = limits
        case r.TermsUpdate(terms):
            ledger.terms = terms
        case r.HostingUpdate(hosting):
            ledger.hosting = hosting
        case r.WindowLearned(tokens):
            setup.window = tokens
        case r.Fallbacks(models):
            setup.fallbacks = models
        case r.Takeover(model) if setup.model:
            setup.replaced += (setup.model,)
            _switch(setup, model, record.seq)
        case r.Handback() if setup.replaced:
            _switch(setup, setup.replaced[0], record.seq)
            setup.replaced = ()
        case r.Learned(subject, lesson):
            setup.learned[subject] = (*setup.learned.get(subject, ()), lesson)


def forget_passing_lessons(setup: Setup) -> None:
    for subject, lessons in setup.learned.items():
        lasting = (each for each in lessons if not (isinstance(each, Cap) and each.passing))
        setup.learned[subject] = tuple(lasting)


def _switch(setup: Setup, model: Model, seq: int) -> None:
    setup.model = model
    setup.window = 0
    setup.epoch = seq


def _configure(state: State, record: r.ConfigUpdate) -> None:
    setup = state.setup
    old, new = setup.model, record.model
    if old and new and (old.alias, old.window) != (new.alias, new.window):
        setup.window = 0
    if old and new and new != old.changed_over():
        setup.replaced = ()  # it is a new choice
    if record.cwd:
        setup.cwds.insert(0, record.cwd)
    for name in _SETUP:
        if (value := getattr(record, name)) is not None:
            setattr(setup, name, value)
    if (record.model, record.system, record.tools) != (None, None, None):
        setup.overhead = estimate(setup.system) + len(json.encode(setup.tools)) // 4
        if not record.keeps_epoch:
            setup.epoch = record.seq
