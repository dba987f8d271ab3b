"""Goals: turns keep coming until the model settles the goal, or a budget is spent."""

from wirecode.engine.feature import Feature, Offer, Plain, ToolEntry
from wirecode.features.goals.logic import GOALS
from wirecode.features.goals.runtime import GoalControl


def _has_goal(offer: Offer) -> bool:
    return GOALS.of(offer.main).goal is not None


FEATURE = Feature(
    logic=GOALS,
    runtime=GoalControl,
    tools=(
        ToolEntry(
            name="CreateGoal",
            module=f"{__name__}.create_goal",
            headline="objective",
            main_only=True,
            rare=True,
            hint="only if the user asks",
        ),
        ToolEntry(name="GetGoal", module=f"{__name__}.get_goal", main_only=True, useful=_has_goal),
        ToolEntry(
            name="UpdateGoal",
            module=f"{__name__}.update_goal",
            main_only=True,
            useful=_has_goal,
            plain=Plain("Mark the goal complete or blocked.", ("status",)),
        ),
        ToolEntry(
            name="SetGoalBudget",
            module=f"{__name__}.set_goal_budget",
            main_only=True,
            useful=_has_goal,
        ),
    ),
)
