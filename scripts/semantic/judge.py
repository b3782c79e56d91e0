"""MetricFlow over DuckDB, as the judge of the semantic kit.

    judge.py rows|timing MODELS TABLES < QUERIES

MODELS holds dbt's legacy YAML and TABLES holds CSV files. QUERIES is a JSON list of arguments for `query_metrics`.
`rows` prints each query's rows or error, and `timing` the seconds that it takes to compile.
"""

import datetime
import decimal
import json
import logging
import re
import sys
import time
from pathlib import Path
from typing import Any

import duckdb
import yaml
from metricflow.engine.metricflow_engine import MetricFlowEngine, MetricFlowQueryRequest
from metricflow.protocols.sql_client import SqlEngine
from metricflow.sql.render.duckdb_renderer import DuckDbSqlPlanRenderer
from metricflow_semantic_interfaces.implementations.semantic_manifest import PydanticSemanticManifest
from metricflow_semantic_interfaces.transformations.semantic_manifest_transformer import (
    PydanticSemanticManifestTransformer,
)
from metricflow_semantics.model.semantic_manifest_lookup import SemanticManifestLookup

Json = Any
SPINE_GRAINS = ("hour", "day")
OPERATORS = {"in": "IN", "not_in": "NOT IN", "is_null": "IS NULL", "is_not_null": "IS NOT NULL"}


class Compiler:
    """All that MetricFlow asks of a database client, as long as it runs nothing."""

    sql_engine_type = SqlEngine.DUCKDB
    sql_plan_renderer = DuckDbSqlPlanRenderer()


def relation(table: str) -> Json:
    return {"alias": table, "schema_name": "main"}


def engine(models: Path) -> MetricFlowEngine:
    files = [yaml.safe_load(path.read_text()) for path in sorted(models.glob("*.yml"))]
    project = {key: [item for file in files for item in file.get(key, [])] for key in ("semantic_models", "metrics")}
    # dbt does these two things before MetricFlow sees a project.
    for metric in project["metrics"]:
        for part in ("numerator", "denominator"):
            if isinstance(name := metric["type_params"].get(part), str):
                metric["type_params"][part] = {"name": name}
    for model in project["semantic_models"]:
        model["node_relation"] = relation(re.split("['\"]", model.pop("model"))[1])
    spines = [
        {"node_relation": relation(f"{grain}s"), "primary_column": {"name": "t", "time_granularity": grain}}
        for grain in SPINE_GRAINS
    ]
    manifest = PydanticSemanticManifest.parse_obj({**project, "project_configuration": {"time_spines": spines}})
    client: Any = Compiler()
    return MetricFlowEngine(SemanticManifestLookup(PydanticSemanticManifestTransformer.transform(manifest)), client)


def database(tables: Path) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    for path in tables.glob("*.csv"):
        connection.execute(f"CREATE TABLE {path.stem} AS FROM read_csv(?)", [str(path)])
    for grain in SPINE_GRAINS:
        steps = f"range(TIMESTAMP '2022-01-01', TIMESTAMP '2027-01-01', INTERVAL 1 {grain})"
        connection.execute(f"CREATE TABLE {grain}s AS SELECT range AS t FROM {steps}")
    return connection


def literal(value: Json) -> str:
    if isinstance(value, list):
        return f"({', '.join(map(literal, value))})"
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else json.dumps(value)


def where(condition: Json) -> str:
    """A time's field ends in its grain, and an entity's has no `__`."""
    parts, value = condition["field"].split("__"), condition.get("value")
    grain = f", '{parts.pop()}'" if parts[-1] in ("hour", "day", "week", "month", "quarter", "year") else ""
    function = "TimeDimension" if grain else "Dimension" if len(parts) > 1 else "Entity"
    call = f"{function}('{'__'.join(parts[-2:])}'{grain}, entity_path={parts[:-2]})"
    operator = OPERATORS.get(condition["op"], condition["op"])
    return f"{{{{ {call} }}}} {operator} {'' if value is None else literal(value)}"


def compiled(flow: MetricFlowEngine, query: Json) -> str:
    request = MetricFlowQueryRequest.create(
        metric_names=query["metrics"],
        group_by_names=query.get("dimensions", []),
        where_constraints=[where(condition) for condition in query.get("filters", [])],
    )
    return str(flow.explain(request).sql_statement.sql)


def cell(column: str, value: Any) -> Json:
    if isinstance(value, datetime.date):
        return value.strftime("%Y-%m-%d %H:%M:%S" if column.endswith("__hour") else "%Y-%m-%d")
    return float(value) if isinstance(value, decimal.Decimal) else value


def rows(flow: MetricFlowEngine, connection: duckdb.DuckDBPyConnection, query: Json) -> Json:
    columns = query.get("dimensions", []) + query["metrics"]
    try:
        found = connection.execute(f"SELECT {', '.join(columns)} FROM ({compiled(flow, query)})").fetchall()
    except Exception as error:  # noqa: BLE001 - MetricFlow's errors have no common class.
        return {"error": str(error)}
    return {"rows": [list(map(cell, columns, row)) for row in found]}


def seconds(flow: MetricFlowEngine, query: Json) -> float:
    """The best of five, so that MetricFlow's caches are warm."""

    def once() -> float:
        start = time.perf_counter()
        compiled(flow, query)
        return time.perf_counter() - start

    return min(once() for _ in range(5))


def main(mode: str, models: str, tables: str) -> None:
    logging.disable()
    flow, queries = engine(Path(models)), json.load(sys.stdin)
    if mode == "timing":
        json.dump([seconds(flow, query) for query in queries], sys.stdout)
    else:
        connection = database(Path(tables))
        json.dump([rows(flow, connection, query) for query in queries], sys.stdout, allow_nan=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
