"""The little of JSON Schema that a client needs."""

from typing import Any

from workbench_envs.remote.dialects import Json

NUMERIC = ("number", "integer", "boolean")
# OpenEnv adds these to every action or observation.
BOOKKEEPING = ("metadata", "reward", "done", "truncated")


def properties(schema: Any) -> dict[str, Json]:
    fields = schema.get("properties") if isinstance(schema, dict) else None
    if not isinstance(fields, dict):
        return {}
    return {name: resolved(f, schema) for name, f in fields.items() if name not in BOOKKEEPING}


def resolved(field: Any, root: Json) -> Json:
    """A field with its reference followed, and "this or null" as this with `nullable` set."""
    if not isinstance(field, dict):
        return {}
    if isinstance(kinds := field.get("anyOf"), list):
        others = [kind for kind in kinds if kind != {"type": "null"}]
        if len(others) == 1:
            return resolved(others[0], root) | {"nullable": len(kinds) > 1}
    definitions = root.get("$defs") if isinstance(root.get("$defs"), dict) else None
    target = (definitions or {}).get(str(field.get("$ref")).removeprefix("#/$defs/"))
    return field | target if isinstance(target, dict) else field
