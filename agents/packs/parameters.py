"""A pack tool's parameters: as the model gives them, and as the program gets them."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, create_model

from agents.packs.pack import Parameter
from agents.tools.tool import Arguments

_Path = Annotated[str, Field(min_length=1)]
_TYPES: dict[str, Any] = {
    "text": str,
    "integer": Annotated[int, Field(ge=0)],
    "path": _Path,
    "paths": list[_Path],
    "switch": bool,
}


def arguments_for(parameters: Mapping[str, Parameter]) -> type[Arguments]:
    # Under aliases, since a parameter may well be called `json` or `copy`.
    fields: dict[str, Any] = {
        f"given_{name}": _field(name, parameter) for name, parameter in parameters.items()
    }
    return create_model("Arguments", __base__=Arguments, **fields)


def words_of(parameter: Parameter, value: Any, place: Callable[[str], str]) -> list[str]:
    """`place` turns a path into the one that the program gets."""
    if value is None or value is False:
        return []
    match parameter.type:
        case "switch":
            return [parameter.word or ""]
        case "path":
            return [place(value)]
        case "paths":
            return [place(each) for each in value]
    return [parameter.choices.get(value, str(value))]


def _field(name: str, parameter: Parameter) -> tuple[Any, Any]:
    kind: Any = Literal[tuple(parameter.choices)] if parameter.choices else _TYPES[parameter.type]
    settings: dict[str, Any] = {"alias": name, "description": parameter.description}
    if parameter.type == "switch":
        settings["default"] = False
    elif parameter.default is not None:
        settings["default"] = parameter.default
    elif parameter.optional:
        kind, settings["default"] = kind | None, None
    elif parameter.type == "paths":
        # To most programs, no path means every path.
        settings["min_length"] = 1
    return kind, Field(**settings)
