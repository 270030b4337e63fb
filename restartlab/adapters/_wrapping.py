"""What the adapters of Python functions share."""

import functools
import inspect
import reprlib
from collections.abc import Callable
from typing import Any

import attrs

from restartlab.searcher import Searcher
from restartlab.start import Start


def _wants_index(wrapper: "Wrapper") -> bool:
    try:
        index = inspect.signature(wrapper.function).parameters.get("index")
    except (TypeError, ValueError):  # not callable, which the validator says, or compiled
        return False
    if index is None:
        return False
    # Any other default shows that the parameter means something else.
    return index.default is index.empty or (type(index.default) is int and index.default == 0)


@attrs.frozen
class Wrapper(Searcher):
    """A searcher made from a function, which may ask for the attempt's index."""

    function: Callable[..., Any] = attrs.field(validator=attrs.validators.is_callable())
    _wants_index: bool = attrs.field(
        default=attrs.Factory(_wants_index, takes_self=True), init=False, repr=False, eq=False
    )

    def _function_for(self, start: Start) -> Callable[..., Any]:
        if self._wants_index:
            return functools.partial(self.function, index=start.index)
        return self.function


def is_number(value: Any) -> bool:
    """Whether it serves as a loss. Tensors and decimals do, though they are no `numbers.Real`."""
    return (
        hasattr(value, "__float__") and not isinstance(value, str) and not getattr(value, "ndim", 0)
    )


def brief(value: Any) -> str:
    """A value as a message shows it."""
    return reprlib.repr(value)
