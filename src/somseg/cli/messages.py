"""Lines for the terminal."""

import sys
from collections.abc import Sequence

MOST_LINES = 10


def print_error(message: object) -> None:
    print(printable(f"somseg: {message}"), file=sys.stderr)


def print_errors(messages: Sequence[str], others: str) -> None:
    """The first few messages, and how many `others` there are."""
    for message in messages[:MOST_LINES]:
        print_error(message)
    if len(messages) > MOST_LINES:
        print_error(f"And {len(messages) - MOST_LINES} more {others}.")


def printable(text: str) -> str:
    """One line, in which a file's name cannot move the cursor or send the terminal commands."""
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)
