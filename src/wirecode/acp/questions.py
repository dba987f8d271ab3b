"""The model's questions as one form, for an editor that can show forms."""

from collections.abc import Mapping, Sequence
from typing import Any

from acp import schema as s

from wirecode.core.records import Question


def form(questions: Sequence[Question]) -> s.ElicitationSchema:
    """Each question is a field for its options, and one for words of the user's own."""
    fields: dict[str, Any] = {}
    for number, each in enumerate(questions):
        options = [
            s.EnumOption(const=one.label, title=one.label, description=one.description or None)
            for one in each.options
        ]
        if options and each.multi_select:
            fields[f"choice{number}"] = s.ElicitationMultiSelectPropertySchema(
                type="array", title=each.question, items=s.TitledMultiSelectItems(any_of=options)
            )
        elif options:
            fields[f"choice{number}"] = s.ElicitationStringPropertySchema(
                type="string", title=each.question, one_of=options
            )
        fields[f"words{number}"] = s.ElicitationStringPropertySchema(
            type="string", title="Another answer" if options else each.question
        )
    return s.ElicitationSchema(type="object", properties=fields)


def answers(questions: Sequence[Question], filled: Mapping[str, Any]) -> list[str] | None:
    """None if the form came back empty."""
    given = []
    for number, question in enumerate(questions):
        chosen = filled.get(f"choice{number}") or []
        parts = list(chosen) if isinstance(chosen, list) else [chosen]
        if words := str(filled.get(f"words{number}", "")).strip():
            parts = [*parts, words] if question.multi_select else [words]
        given.append(", ".join(map(str, parts)))
    return given if any(given) else None
