def process(cents: int, tins: int, damaged_tins: int, apology: float = 0.0) -> int:
    """Work out how many cents to refund for damaged tins.

    Args:
        cents: What the whole order cost.
        tins: How many tins it had.
        damaged_tins: How many of them were damaged.
        apology: The share to add on top, such as 0.1.
    """
    if not 0 < damaged_tins <= tins:
        raise ValueError(f"damaged_tins must be from 1 to {tins}")
    return round(cents * damaged_tins / tins * (1 + apology))
