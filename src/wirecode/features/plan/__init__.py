"""Plan mode: every agent is read-only until the user approves a plan."""

from wirecode.engine.feature import Feature, Offer, Plain, ToolEntry
from wirecode.features.plan.logic import PLAN
from wirecode.features.plan.runtime import PlanMode


def _can_present(offer: Offer) -> bool:
    attended = "approvals" in offer.attending
    if not PLAN.of(offer.main):
        return attended and not offer.model.small
    # A plan that nobody can approve is not worth a change of tools in mid-session.
    return attended or offer.main.mode == "auto" or offer.own.branch.history is None


FEATURE = Feature(
    logic=PLAN,
    runtime=PlanMode,
    tools=(
        ToolEntry(
            name="EnterPlanMode",
            module=f"{__name__}.enter_plan_mode",
            kind="switch_mode",
            main_only=True,
            useful=lambda offer: "approvals" in offer.attending,
        ),
        ToolEntry(
            name="ExitPlanMode",
            module=f"{__name__}.exit_plan_mode",
            kind="switch_mode",
            main_only=True,
            useful=_can_present,
            plain=Plain("Present your plan for approval.", ("plan",)),
        ),
    ),
)
