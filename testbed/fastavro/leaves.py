"""Prints the leaf paths of each .avsc file in a folder, as fastavro parses it."""
import json
import pathlib
import re
import sys

from fastavro.schema import UnknownType, parse_schema


def leaves(schema, path, named, open_records):
    if isinstance(schema, list):
        branches = [branch for branch in schema if branch != "null"] or ["null"]
        return {leaf for branch in branches for leaf in leaves(branch, path, named, open_records)}
    if isinstance(schema, str):
        return leaves(named[schema], path, named, open_records) if schema in named else {path}
    if schema["type"] in ("array", "map"):
        return leaves(schema.get("items") or schema["values"], path + "/*", named, open_records)
    if schema["type"] not in ("record", "error") or not schema["fields"] or schema["name"] in open_records:
        return {path}
    inside = open_records | {schema["name"]}
    return {leaf for f in schema["fields"] for leaf in leaves(f["type"], path + "/" + f["name"], named, inside)}


def load(file, named):
    return parse_schema(json.loads(re.sub(r"^\s*/\*.*?\*/", "", file.read_text(), flags=re.S)), named)


def paths(file):
    named = {}
    try:
        schema = load(file, named)
    except UnknownType as unknown:
        named = {}
        load(file.with_stem(unknown.name.split(".")[-1]), named)
        schema = load(file, named)
    return sorted(leaves(schema, "", named, frozenset()))


print(json.dumps({file.name: paths(file) for file in pathlib.Path(sys.argv[1]).glob("*.avsc")}))
