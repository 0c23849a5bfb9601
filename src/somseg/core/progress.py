"""Progress reports from long work."""


class Listener:
    """Receives the progress of work on many files or tiles. This base ignores it, so override what you need.

    Examples
    --------
    >>> class Printer(somseg.Listener):
    ...     def failed(self, message):
    ...         print("Skipped:", message)
    >>> Printer().failed("a.png is empty.")
    Skipped: a.png is empty.
    """

    def started(self, what: str, total: int) -> None:
        """Note that a stage of the work begins.

        Parameters
        ----------
        what : str
            The stage's title.
        total : int
            The number of images or tiles in it.

        Examples
        --------
        >>> somseg.Listener().started("Segmenting", 20)
        """

    def advanced(self) -> None:
        """Note that one more image or tile of the stage is done.

        Examples
        --------
        >>> somseg.Listener().advanced()
        """

    def failed(self, message: str) -> None:
        """Note that one image failed. The others go on.

        Parameters
        ----------
        message : str
            The image's name and the cause.

        Examples
        --------
        >>> somseg.Listener().failed("a.png is empty.")
        """
