# title: Double
# description: Double a number,
#   whatever its sign.
# timeout: 90s
# tools: add, weigh
# enabled: false
def process(n: int) -> int:
    return 2 * n
