"""Turns a TOML table into a typed structure, with errors in a user's words."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from radard.errors import RadardError, suggestion

T = TypeVar("T")
TOML_WORDS = {
    "str": "text in quotes",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a [list]",
    "object": "a table",
}


def keys_of(table_type: type[msgspec.Struct]) -> set[str]:
    return set(table_type.__struct_encode_fields__)


def convert(table: Mapping[str, Any], to: type[T], folder: Path, other_keys: Iterable[str] = ()) -> T:
    """A relative Path is taken from `folder`. `other_keys` were valid here too, and are suggested."""

    def to_path(_: type, value: object) -> Path:
        if not isinstance(value, str) or not value or "\0" in value:
            raise TypeError("Expected a path in quotes")
        try:
            return folder / Path(value).expanduser()
        except RuntimeError:
            raise ValueError(f"the home folder in {value!r} is unknown") from None

    try:
        return msgspec.convert(table, to, dec_hook=to_path)
    except msgspec.ValidationError as error:
        complaint, _, where = str(error).partition(" - at `$.")
        where = where.removesuffix("`")
        if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", complaint, re.S):
            known = [*_keys_at(to, where), *([] if where else other_keys)]
            complaint = f"unknown key {unknown[1]!r}; {suggestion(unknown[1], known)}"
            complaint += " (a key belongs to the nearest [table] above it)" if where else ""
        elif missing := re.fullmatch(r"Object missing required field `(.*)`", complaint):
            complaint = f"the key {missing[1]!r} is missing"
        elif wrong := re.fullmatch(r"Invalid enum value (.*)", complaint, re.S):
            complaint = (
                f"{wrong[1]} is unknown; {suggestion(wrong[1].strip(chr(39)), _choices_at(to, where))}"
            )
        elif complaint.startswith("Expected"):
            complaint = re.sub(r"`(\w+)[^`]*`", lambda name: TOML_WORDS.get(name[1], name[1]), complaint)
            complaint = complaint.replace("Expected", "expected", 1)
        raise RadardError(f"{where}: {complaint}" if where else complaint) from None


def _type_at(root: type, where: str) -> inspect.Type:
    found = inspect.type_info(root)
    for key in re.findall(r"[^\W\d]\w*", where):
        if isinstance(found, inspect.StructType):
            found = next(field.type for field in found.fields if field.encode_name == key)
        while inner := getattr(found, "item_type", None) or next(iter(getattr(found, "types", ())), None):
            found = inner
    return found


def _keys_at(root: type, where: str) -> list[str]:
    return [field.encode_name for field in getattr(_type_at(root, where), "fields", ())]


def _choices_at(root: type, where: str) -> list[str]:
    found = _type_at(root, where)
    values = [each.value for each in found.cls] if isinstance(found, inspect.EnumType) else []
    return [str(value) for value in getattr(found, "values", values)]
