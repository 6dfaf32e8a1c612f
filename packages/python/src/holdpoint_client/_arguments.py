"""A model's arguments as a tool will get them.

Frameworks validate with Pydantic, which fills in defaults and reads "yes" as True and "570" as 570. A rule such as
`action.arguments.force == true` would miss the model's own spelling.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

Schema = Mapping[str, Any]

_SCALARS: dict[str, TypeAdapter[Any]] = {
    "boolean": TypeAdapter(bool),
    "integer": TypeAdapter(int),
    "number": TypeAdapter(float),
}
_TYPES_OF: dict[type, set[str]] = {
    str: {"string"},
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"number"},
}


def _alternatives(schema: object, root: Schema, seen: tuple[str, ...] = ()) -> Iterator[Schema]:
    match schema:
        case {"$ref": str(reference)} if reference not in seen:
            name = reference.removeprefix("#/$defs/")
            yield from _alternatives(root.get("$defs", {}).get(name), root, (*seen, reference))
        case {"anyOf": list(options)} | {"oneOf": list(options)} | {"allOf": list(options)}:
            for option in options:
                yield from _alternatives(option, root, seen)
        case {"type": list(names)} if isinstance(schema, dict):
            yield from (schema | {"type": name} for name in names)
        case Mapping():
            yield schema


def _fits(fields: Mapping[str, object], schema: Schema) -> bool:
    properties = schema.get("properties", {})
    tags = {key: field["const"] for key, field in properties.items() if isinstance(field, dict) and "const" in field}
    return all(fields.get(key, tag) == tag for key, tag in tags.items())


def _scalar(value: object, types: list[object]) -> object:
    # An alternative with no type takes anything as it is.
    if None in types or _TYPES_OF[type(value)].intersection(types):
        return value
    for name in types:
        try:
            return _SCALARS[str(name)].validate_python(value)
        except (KeyError, ValidationError):
            continue
    return value


def as_received(value: object, schema: object, root: Schema) -> object:
    """What does not fit the schema stays as it is, since the framework will refuse it."""
    options = list(_alternatives(schema, root))
    if type(value) in _TYPES_OF:
        return _scalar(value, [option.get("type") for option in options])
    if isinstance(value, list):
        arrays = [option for option in options if option.get("type") == "array"]
        first, rest = (arrays[0].get("prefixItems", []), [each.get("items") for each in arrays]) if arrays else ([], [])
        return [
            as_received(item, first[index] if index < len(first) else {"anyOf": rest}, root)
            for index, item in enumerate(value)
        ]
    if not isinstance(value, dict):
        return value
    shapes = [option for option in options if option.get("type") == "object" and _fits(value, option)]
    fields = dict(value)
    if len(shapes) == 1:
        for key, field in shapes[0].get("properties", {}).items():
            if isinstance(field, dict) and "default" in field:
                fields.setdefault(key, field["default"])

    def schema_of(key: str) -> Schema:
        return {"anyOf": [shape.get("properties", {}).get(key, shape.get("additionalProperties")) for shape in shapes]}

    return {key: as_received(field, schema_of(key), root) for key, field in fields.items()}
