"""The outputs that a user's signature declares: as a schema that can be saved, and as their own classes."""

import functools
from typing import Annotated, Any

import dspy
from pydantic import PydanticUserError, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import to_jsonable_python

from manyways.answers.spelling import letters
from manyways.core.errors import InputError
from manyways.core.schemas import without_null
from manyways.core.task import Schema
from manyways.programs.adapter import description_of

_ANY = {"format": "any"}
_CONSTRAINTS = ("ge", "le", "gt", "lt", "max_digits", "decimal_places", "tz_constraint", "now_op")
_UNUSED = ("$defs", "$ref", "title", "examples", "discriminator", "desc", "prefix", "__dspy_field_type")


def answer_fields(signature: Any) -> dict[str, Any]:
    """Return the output fields, less any `dspy.Reasoning`, and the text in which `ChainOfThought` reasons."""
    outputs: dict[str, Any] = signature.output_fields
    answers = {
        name: field
        for name, field in outputs.items()
        if field.annotation is not dspy.Reasoning and (name, field.annotation) != ("reasoning", str)
    }
    return answers or outputs


def outputs_schema(signature: Any) -> Schema:
    """Return the schema of an object that holds each output, or refuse an output that JSON cannot hold."""
    outputs, properties = answer_fields(signature), dict[str, Schema]()
    for name, field in outputs.items():
        try:
            schema = _adapter(signature, name).json_schema(by_alias=False, schema_generator=_Generator)
        except PydanticUserError:
            kind = getattr(field.annotation, "__name__", field.annotation)
            raise InputError(
                f"The output {name} is a {kind}, which a model cannot write as JSON. Give it a type that "
                "pydantic has a JSON schema for, such as a str, an Enum, a list or a pydantic model."
            ) from None
        own = {"description": description_of(field)} if description_of(field) else {}
        if not (field.is_required() or field.default_factory):
            own["default"] = to_jsonable_python(field.default, fallback=str)
        properties[name] = _written_out(schema, schema.get("$defs", {})) | own
    required = [name for name, field in outputs.items() if field.is_required()]
    return {"type": "object", "properties": properties, "required": required}


def as_declared(signature: Any, name: str, schema: Schema, value: Any) -> Any:
    """Return an output's plain value in the user's own class. It raises whatever their validators raise."""
    if name not in signature.output_fields or signature.output_fields[name].annotation is dspy.Reasoning:
        return value
    given = _without_defaults(schema, value)
    return _adapter(signature, name).validate_python(given, strict=False, by_alias=True, by_name=True)


@functools.lru_cache(maxsize=256)
def _adapter(signature: Any, name: str) -> TypeAdapter[Any]:
    field = signature.output_fields[name]
    annotation = str if field.annotation is dspy.Reasoning else field.annotation
    constrained: Any = Annotated[annotation, *field.metadata] if field.metadata else annotation
    return TypeAdapter(constrained)


def _without_defaults(schema: Schema, value: Any) -> Any:
    """Leave defaults for the user's class to fill in, since it does not validate them."""
    schema, _ = without_null(schema)
    if isinstance(value, list):
        return [_without_defaults(schema.get("items", {}), each) for each in value]
    if not (isinstance(value, dict) and (properties := schema.get("properties"))):
        return value
    return {
        name: _without_defaults(properties.get(name, {}), each)
        for name, each in value.items()
        if properties.get(name, {}).get("default", ...) != to_jsonable_python(each)
    }


class _Generator(GenerateJsonSchema):
    """Adds the keywords that `core/schemas.py` lists."""

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        written = super().generate_inner(schema)
        constraints = {key: schema[key] for key in _CONSTRAINTS if key in schema}
        if constraints and schema["type"] in ("decimal", "date", "datetime", "time", "timedelta"):
            written["constraints"] = to_jsonable_python(constraints)
        aliases = schema.get("validation_alias", [])
        paths = [[aliases]] if isinstance(aliases, str) else aliases
        names = [path[0] for path in paths if isinstance(path, list) and len(path) == 1]
        return {**written, "aliases": names} if names else written

    def decimal_schema(self, schema: Any) -> JsonSchemaValue:
        step = {"multipleOf": float(schema["multiple_of"])} if "multiple_of" in schema else {}
        return {"type": "number", "format": "decimal", **step}

    def enum_schema(self, schema: Any) -> JsonSchemaValue:
        """Name the members, unless the names say no more than the values, or could be taken for them."""
        written, names = super().enum_schema(schema), [member.name for member in schema["members"]]
        values = [letters(str(value)) for value in written["enum"]]
        pairs = zip(map(letters, names), values, strict=True)
        others = [name for name, value in pairs if name != value]
        return written | ({"enumNames": names} if others and set(others).isdisjoint(values) else {})

    def tuple_schema(self, schema: Any) -> JsonSchemaValue:
        return super().tuple_schema(schema) | {"format": "tuple"}

    def dict_schema(self, schema: Any) -> JsonSchemaValue:
        keys, values = (
            self.generate_inner(schema.get(k, {"type": "any"})) for k in ("keys_schema", "values_schema")
        )
        written = {"type": "object", "additionalProperties": values} | ({"keys": keys} if keys else {})
        self.update_with_validations(written, schema, self.ValidationsMapping.object)
        return written

    def get_default_value(self, schema: Any) -> Any:
        """Call a factory only if it makes an empty collection, since any other may differ at each call."""
        factory = schema.get("default_factory")
        return factory() if factory in (list, dict, set, tuple) else super().get_default_value(schema)

    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        return value


def _written_out(schema: Any, definitions: Schema, within: tuple[str, ...] = ()) -> dict[str, Any]:
    """Return a schema with no references. Where a model holds itself, the inner one is any object."""
    if not isinstance(schema, dict):
        return dict(_ANY)
    written = {key: value for key, value in schema.items() if key not in _UNUSED}
    if text := schema.get("desc"):
        written["description"] = text
    if reference := schema.get("$ref"):
        name = reference.rpartition("/")[2]
        target = {"type": "object", "additionalProperties": True} if name in within else definitions[name]
        target = {key: value for key, value in target.items() if key != "description"}
        return _written_out(target, definitions, (*within, name)) | written
    inner = functools.partial(_written_out, definitions=definitions, within=within)
    if "const" in written:
        written["enum"] = [written.pop("const")]
    for key in ("items", "additionalProperties", "keys"):
        if written.get(key, False) is not False:
            written[key] = inner(written[key])
    for key in written.keys() & {"anyOf", "oneOf", "prefixItems"}:
        written[key.replace("oneOf", "anyOf")] = list(map(inner, written.pop(key)))
    if "properties" in written:
        written["properties"] = {name: inner(each) for name, each in written["properties"].items()}
    return written if written.keys() & {"type", "enum", "anyOf"} else written | _ANY
