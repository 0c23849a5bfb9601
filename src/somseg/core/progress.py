"""How long work tells whoever is watching."""


class Listener:
    """This one keeps quiet."""

    def started(self, what: str, total: int) -> None: ...

    def advanced(self) -> None: ...

    def failed(self, message: str) -> None: ...
