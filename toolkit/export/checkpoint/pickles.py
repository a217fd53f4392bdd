"""Read a pickle of plain data, and of the few names that the caller allows.

`pickle.Unpickler` can limit the names too. But a few bytes can still make it fill the memory, hash
without end, or set attributes on what it was allowed.
"""

import pickletools
from collections.abc import Iterator, Mapping
from typing import Any

from toolkit.export.checkpoint.mapped import CUT_SHORT

_LITERALS = """
    BININT BININT1 BININT2 LONG1 BINFLOAT NONE BINUNICODE SHORT_BINUNICODE BINSTRING SHORT_BINSTRING
""".split()  # noqa: SIM905
# How many values a step takes off the stack.
_TAKEN = dict.fromkeys(["TUPLE1", "APPEND", "BUILD"], 1) | {"TUPLE3": 3}
_TAKEN |= dict.fromkeys(["TUPLE2", "SETITEM", "STACK_GLOBAL", "REDUCE"], 2)


def unpickle(stream: Any, names: Mapping[str, object]) -> object:
    """Reads one pickle, and stops there. `names` has what stands for each "module.name"."""
    try:
        return _run(_steps(stream), names)
    except (AttributeError, LookupError, TypeError) as error:
        raise ValueError("it is damaged") from error


def dictionary(items: Any = ()) -> dict[str | int, object]:
    """Keys are plain, since a nested tuple can take hours to hash."""
    pairs = [(key, value) for key, value in items]
    if not all(isinstance(key, str | int) for key, _ in pairs):
        raise TypeError("a key is not plain")
    return dict(pairs)


def _steps(stream: Any) -> Iterator[tuple[str, Any]]:
    try:
        for code, argument, _ in pickletools.genops(stream):
            yield code.name, argument
    except (ValueError, OverflowError) as error:
        raise ValueError(CUT_SHORT) from error


def _run(steps: Iterator[tuple[str, Any]], names: Mapping[str, object]) -> object:
    stack: list[Any] = []
    below: list[list[Any]] = []  # the stack as it was at each open mark
    memo: dict[int, Any] = {}
    for code, argument in steps:
        if code in ("TUPLE", "APPENDS", "SETITEMS"):
            items, stack = stack, below.pop()
        elif count := _TAKEN.get(code):
            items = [stack.pop() for _ in range(count)][::-1]
        match code:
            # A persistent id stands for itself. BUILD's state is only the modules' versions.
            case "PROTO" | "FRAME" | "STOP" | "BINPERSID" | "BUILD":
                pass
            case _ if code in _LITERALS:
                stack.append(argument)
            case "NEWTRUE" | "NEWFALSE":
                stack.append(code == "NEWTRUE")
            case "EMPTY_TUPLE":
                stack.append(())
            case "EMPTY_LIST":
                stack.append([])
            case "EMPTY_DICT":
                stack.append({})
            case "MARK":
                below.append(stack)
                stack = []
            case "TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3":
                stack.append(tuple(items))
            case "APPEND" | "APPENDS":
                stack[-1].extend(items)
            case "SETITEM" | "SETITEMS":
                stack[-1].update(dictionary(zip(items[::2], items[1::2], strict=False)))
            case "BINPUT" | "LONG_BINPUT" | "MEMOIZE":
                memo[len(memo) if argument is None else argument] = stack[-1]
            case "BINGET" | "LONG_BINGET":
                stack.append(memo[argument])
            case "GLOBAL" | "STACK_GLOBAL":
                name = ".".join(argument.split(" ") if argument else items)
                if name not in names:
                    raise ValueError(f"it holds more than tensors: it names {name[:80]!r}")
                stack.append(names[name])
            case "REDUCE":
                stack.append(items[0](*items[1]))
            case _:
                raise ValueError(f"it is damaged, or holds more than tensors (pickle's {code})")
    return stack.pop()
