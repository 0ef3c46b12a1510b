"""Tables in Markdown, as the manual takes them."""

TIMES = "\N{MULTIPLICATION SIGN}"


def figure(value: float, digits: int = 3) -> str:
    return f"{value:,.0f}" if value >= 10 ** (digits - 1) else f"{value:#.{digits}g}".rstrip(".")


def times(ratio: float) -> str:
    return figure(ratio, 2) + TIMES


def row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |".replace("|  ", "| ")


def heading(*cells: str) -> str:
    return f"{row(*cells)}\n{'|---' * len(cells)}|"
