"""Keep the user's names, colours and joins apart from the model, so that they outlast each new stroke."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from somseg import Model, SomsegError
from somseg.results.colours import hex_code, label_colours


@dataclass(eq=False)
class ClassEdits:
    """Holds the user's edits, by class number."""

    names: dict[int, str] = field(default_factory=dict)
    colours: dict[int, str] = field(default_factory=dict)
    joins: dict[int, int] = field(default_factory=dict)  # From a class to the one that took it in.

    @property
    def numbers(self) -> list[int]:
        """Return the classes that have not been joined to another."""
        return sorted(set(self.names) - set(self.joins))

    def add(self, numbers: Iterable[int]) -> None:
        """Give any new classes a default name and colour."""
        for number in set(numbers) - set(self.names):
            name = f"class {number}"
            while name in self.names.values():
                name += "'"
            self.names[number], self.colours[number] = name, hex_code(label_colours(255)[(number - 1) % 255 + 1])

    def rename(self, number: int, name: str) -> None:
        if not (name := name.strip()):
            raise SomsegError("A class needs a name.")
        if any(name == taken and other != number for other, taken in self.names.items()):
            raise SomsegError("Another class has that name. To make them one, join them.")
        self.names[number] = name

    def join(self, numbers: list[int]) -> None:
        """Join classes to the first, along with those that they had taken in."""
        if len(numbers) < 2:
            raise SomsegError("Select two or more classes to join: hold Ctrl or Shift and click their rows.")
        first, *rest = numbers
        moved = [number for number, into in self.joins.items() if into in rest]
        self.joins = self.joins | dict.fromkeys([*rest, *moved], first)

    def display_colours(self) -> dict[int, str]:
        """Return each class's colour, which for a joined one is its group's."""
        return {number: self.colours[self.joins.get(number, number)] for number in self.names}

    def apply_style(self, model: Model) -> Model:
        """Return the model with these names and colours.

        A joined class whose first member has lost its strokes keeps the group's name and colour.
        """
        heads = {number: self.joins.get(number, number) for number in model.names}
        model = model.recolour({number: self.colours[head] for number, head in heads.items()})
        return model.rename({number: self.names[head] for number, head in heads.items()})


def apply_joins(model: Model, joins: dict[int, int]) -> Model:
    """Return the model with each group joined, as far as it has the group's classes."""
    for head in set(joins.values()):
        group = [number for number in (head, *(n for n in joins if joins[n] == head)) if number in model.names]
        if len(group) > 1:
            model = model.join(*group)
    return model
