"""Names, colours and joins. They are kept apart from the model, so that they outlast each new stroke."""

from collections.abc import Iterable
from colorsys import hsv_to_rgb
from dataclasses import dataclass, field
from typing import Any

from somseg import SomsegError

# Okabe and Ito's set, as on the command line. Strokes need a colour before there is a model to give one.
_COLOURS = ["#e69f00", "#56b4e9", "#009e73", "#f0e442", "#0072b2", "#d55e00", "#cc79a7"]


@dataclass(eq=False)
class Edits:
    names: dict[int, str] = field(default_factory=dict)
    colours: dict[int, str] = field(default_factory=dict)
    joins: dict[int, int] = field(default_factory=dict)  # From a class to the one that took it in.

    @property
    def numbers(self) -> list[int]:
        return sorted(set(self.names) - set(self.joins))

    def add(self, numbers: Iterable[int]) -> None:
        for number in set(numbers) - set(self.names):
            name = f"class {number}"
            while name in self.names.values():
                name += "'"
            self.names[number], self.colours[number] = name, _colour(number)

    def rename(self, number: int, name: str) -> None:
        if not (name := name.strip()):
            raise SomsegError("A class needs a name.")
        if any(name == taken and other != number for other, taken in self.names.items()):
            raise SomsegError("Another class has that name. To make them one, join them.")
        self.names[number] = name

    def join(self, numbers: list[int]) -> None:
        if len(numbers) < 2:
            raise SomsegError("Select two or more classes to join: hold Ctrl or Shift and click their rows.")
        first, *rest = numbers
        moved = [number for number, into in self.joins.items() if into in rest]
        self.joins = self.joins | dict.fromkeys([*rest, *moved], first)

    def shown_colours(self) -> dict[int, str]:
        return {number: self.colours[self.joins.get(number, number)] for number in self.names}

    def styled(self, model: Any) -> Any:
        """A joined class whose first member has lost its strokes keeps the group's name and colour."""
        heads = {number: self.joins.get(number, number) for number in model.names}
        model = model.recolour({number: self.colours[head] for number, head in heads.items()})
        return model.rename({number: self.names[head] for number, head in heads.items()})


def joined(model: Any, joins: dict[int, int]) -> Any:
    for head in set(joins.values()):
        group = [number for number in (head, *(n for n in joins if joins[n] == head)) if number in model.names]
        if len(group) > 1:
            model = model.join(*group)
    return model


def _colour(number: int) -> str:
    if number <= len(_COLOURS):
        return _COLOURS[number - 1]
    return "#" + bytes(int(255 * part) for part in hsv_to_rgb(number * 0.618034 % 1, 0.7, 0.9)).hex()
