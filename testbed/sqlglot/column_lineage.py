"""Time sqlglot's column lineage on a script, and print the edges. Arguments: file, rounds."""

import json
import sys
import time
from pathlib import Path

import sqlglot
from sqlglot import exp
from sqlglot.lineage import lineage
from sqlglot.schema import MappingSchema


def edges(script: str) -> list[str]:
    schema = MappingSchema()
    found = set()
    for create in sqlglot.parse(script):
        table = create.this.find(exp.Table)
        if create.expression is None:
            schema.add_table(table, {column.name: column.kind for column in create.this.expressions})
            continue
        # Asking for all columns at once qualifies the query only once.
        for column, root in lineage(None, create.expression, schema=schema, copy=False, trim_selects=False).items():
            for node in root.walk():
                if isinstance(node.source, exp.Table):
                    found.add(f"{table.name}/{column} < {node.source.name}/{node.name.split('.')[-1]}")
    return sorted(found)


def main() -> None:
    script = Path(sys.argv[1]).read_text(encoding="utf-8")
    times = []
    for _ in range(int(sys.argv[2])):
        start = time.process_time()
        found = edges(script)
        times.append(time.process_time() - start)
    json.dump({"version": sqlglot.__version__, "seconds": min(times), "edges": found}, sys.stdout)


if __name__ == "__main__":
    main()
