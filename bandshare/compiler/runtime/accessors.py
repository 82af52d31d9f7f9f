"""What reaches into another object: itemgetter(), attrgetter() and vars()."""

import operator
from typing import Any

from bandshare.compiler.runtime.marks import implements


@implements(operator.itemgetter)
class ItemGetter:
    def __init__(self, index: Any, /) -> None:
        self.index = index

    def __call__(self, owner: Any) -> Any:
        return owner[self.index]


@implements(operator.attrgetter)
class AttributeGetter:
    def __init__(self, name: str, /) -> None:
        self.name = name

    def __call__(self, owner: Any) -> Any:
        return getattr(owner, self.name)


class Fields:
    """An object's attributes, as far as setting them goes."""

    _python_type = dict

    def __init__(self, owner: Any) -> None:
        self.owner = owner

    def update(self, fields: Any) -> None:
        for name, value in fields.items():
            setattr(self.owner, name, value)


@implements(vars)
def vars_(owner: Any, /) -> Fields:
    return Fields(owner)
