def setup(wirecode):
    @wirecode.tool(read_only=True)
    def total(prices: dict[str, int]) -> int:
        """Add prices."""
        return sum(prices.values())
