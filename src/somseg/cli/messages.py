"""Lines for the terminal."""

import sys
from collections.abc import Sequence

MOST_LINES = 10


def print_error(message: object) -> None:
    print(printable(f"somseg: {message}"), file=sys.stderr)


def print_errors(messages: Sequence[str], others: str) -> None:
    """Print the first few messages, and how many `others` there are."""
    for message in messages[:MOST_LINES]:
        print_error(message)
    if len(messages) > MOST_LINES:
        print_error(f"And {len(messages) - MOST_LINES} more {others}.")


def printable(text: str) -> str:
    """Escape text into one line, in which a file's name cannot move the cursor or send the terminal commands."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)
