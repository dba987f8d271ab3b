"""Each extension's values in the log. They are folded whether or not it is still installed."""

from collections.abc import Mapping

from wirecode.core.logic import Logic
from wirecode.core.origins import OURS
from wirecode.core.records import Extension, Record
from wirecode.core.state import State

SET = "extensions.set"
DELETE = "extensions.delete"
ORIGIN = "extension"  # of a message that sends the model back

Values = Mapping[str, Mapping[str, object]]  # by extension, then by key


class States(Logic[Values]):
    name = "extensions"
    initial: Values = {}
    rewinds = True
    follows = (Extension,)
    origins = {ORIGIN: OURS}

    def apply(self, own: Values, record: Record, state: State) -> Values:
        match record:
            case Extension(kind, {"extension": str(name), "key": str(key)}) if kind in (
                SET,
                DELETE,
            ):
                values = dict(own.get(name, {}))
                if kind == SET:
                    values[key] = record.data.get("value")
                else:
                    values.pop(key, None)
                return {**own, name: values}
        return own


STATES = States()
