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
GRAINS = ("second", "minute", "hour", "day", "week", "month", "quarter", "year", "fiscal_quarter")
OPERATORS = {"in": "IN", "not_in": "NOT IN", "is_null": "IS NULL", "is_not_null": "IS NOT NULL"}


class Compiler:
    """All that MetricFlow asks of a database client, as long as it runs nothing."""

    sql_engine_type = SqlEngine.DUCKDB
    sql_plan_renderer = DuckDbSqlPlanRenderer()


def relation(table: str) -> Json:
    return {"alias": table, "schema_name": "main"}


def engine(models: Path) -> MetricFlowEngine:
    files = [yaml.safe_load(path.read_text()) for path in sorted(models.glob("*.yml"))]
    keys = ("semantic_models", "metrics", "saved_queries")
    project = {key: [item for file in files for item in file.get(key, [])] for key in keys}
    # dbt does these two things before MetricFlow sees a project.
    for metric in project["metrics"]:
        for part in ("numerator", "denominator"):
            if isinstance(name := metric["type_params"].get(part), str):
                metric["type_params"][part] = {"name": name}
    for model in project["semantic_models"]:
        model["node_relation"] = relation(re.split("['\"]", model.pop("model"))[1])
    spines: list[Json] = [
        {"node_relation": relation(table), "primary_column": {"name": "t", "time_granularity": grain}}
        for table, grain in (("hours", "hour"), ("calendar", "day"))
    ]
    spines[1]["custom_granularities"] = [{"name": "fiscal_quarter"}]
    manifest = PydanticSemanticManifest.parse_obj({**project, "project_configuration": {"time_spines": spines}})
    client: Any = Compiler()
    return MetricFlowEngine(SemanticManifestLookup(PydanticSemanticManifestTransformer.transform(manifest)), client)


def database(tables: Path) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    for path in tables.glob("*.csv"):
        connection.execute(f"CREATE TABLE {path.stem} AS FROM read_csv(?)", [str(path)])
    steps = "range(TIMESTAMP '2022-01-01', TIMESTAMP '2027-01-01', INTERVAL 1 hour)"
    connection.execute(f"CREATE TABLE hours AS SELECT range AS t FROM {steps}")
    return connection


def literal(value: Json) -> str:
    if isinstance(value, list):
        return f"({', '.join(map(literal, value))})"
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else json.dumps(value)


def placeholder(field: str) -> str:
    """A time's field ends in its grain or date part, and an entity's has no `__`."""
    parts = field.split("__")
    if parts[-1] == "orders":
        return f"{{{{ Metric('orders', group_by={parts[:-1]}) }}}}"
    grain = ""
    if parts[-1] in GRAINS:
        grain = f", '{parts.pop()}'"
    elif parts[-1].startswith("extract_"):
        grain = f", 'day', date_part_name='{parts.pop().removeprefix('extract_')}'"
    function = "TimeDimension" if grain else "Dimension" if len(parts) > 1 else "Entity"
    return f"{{{{ {function}('{'__'.join(parts[-2:])}'{grain}, entity_path={parts[:-2]}) }}}}"


def group(field: str) -> str:
    """MetricFlow takes a date part only as a call."""
    return placeholder(field).strip("{ }") if "__extract_" in field else field


def comparison(subject: str, condition: Json) -> str:
    value = condition.get("value")
    if condition["op"] == "contains":
        return f"contains(lower({subject}), lower({literal(value)}))"
    return f"{subject} {OPERATORS.get(condition['op'], condition['op'])} {'' if value is None else literal(value)}"


def where(query: Json) -> list[str]:
    groups: dict[str, list[str]] = {}
    for place, condition in enumerate(query.get("filters", [])):
        if condition["field"] not in query["metrics"]:
            group = f"group {condition['or_group']}" if condition.get("or_group") else str(place)
            groups.setdefault(group, []).append(comparison(placeholder(condition["field"]), condition))
    return [" OR ".join(alternatives) for alternatives in groups.values()]


def compiled(flow: MetricFlowEngine, query: Json) -> str:
    request = MetricFlowQueryRequest.create(
        saved_query_name=query.get("saved_query"),
        metric_names=query.get("metrics"),
        group_by_names=[group(field) for field in query.get("dimensions", [])] or None,
        where_constraints=where(query),
    )
    return str(flow.explain(request).sql_statement.sql)


def cell(column: str, value: Any) -> Json:
    if isinstance(value, datetime.date):
        return value.strftime("%Y-%m-%d %H:%M:%S" if column.endswith(GRAINS[:3]) else "%Y-%m-%d")
    return float(value) if isinstance(value, decimal.Decimal) else value


def rows(flow: MetricFlowEngine, connection: duckdb.DuckDBPyConnection, query: Json) -> Json:
    """MetricFlow has no filter on a result, so that is applied here."""
    columns = ", ".join(query.get("dimensions", []) + query.get("metrics", [])) or "*"
    of_result = [condition for condition in query.get("filters", []) if condition["field"] in query["metrics"]]
    holds = " AND ".join(comparison(condition["field"], condition) for condition in of_result) or "true"
    try:
        found = connection.execute(f"SELECT {columns} FROM ({compiled(flow, query)}) WHERE {holds}")
    except Exception as error:  # noqa: BLE001 - MetricFlow's errors have no common class.
        return {"error": str(error)}
    names = [column[0] for column in found.description]
    return {"rows": [list(map(cell, names, row)) for row in found.fetchall()]}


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
