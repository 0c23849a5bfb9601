"""Lines for the terminal."""

import sys


def complain(message: object) -> None:
    print(printable(f"somseg: {message}"), file=sys.stderr)


def printable(text: str) -> str:
    """One line, in which a file's name cannot move the cursor or send the terminal commands."""
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)
