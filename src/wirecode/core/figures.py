"""Figures as people read them."""


def amount(tokens: int) -> str:
    if tokens < 1000:
        return str(tokens)
    return f"{tokens / 1e3:.3g}k" if tokens < 999_500 else f"{tokens / 1e6:.3g}M"


def dollars(cost: float | None) -> str | None:
    if cost is None:
        return None
    return f"${cost:.2f}" if cost >= 0.1 else f"${cost:.3f}"


def span(seconds: float) -> str:
    units = (("d", 86_400), ("h", 3600), ("min", 60))
    unit, size = next((each for each in units if seconds >= 2 * each[1]), ("s", 1))
    return f"{max(0, seconds) // size:.0f} {unit}"


def dotted(*parts: str | None) -> str:
    """The parts that say something, in one row."""
    return " · ".join(filter(None, parts))
