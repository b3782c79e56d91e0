"""Has openapi-core validate each recorded request. It fails if over 1% miss, or a miss has no explanation."""

import functools
import json
import re
import sys
from collections import Counter
from http.cookies import SimpleCookie
from pathlib import Path
from urllib.parse import parse_qsl, unquote

from jsonschema_path import SchemaPath
from openapi_core import V30RequestValidator, V31RequestValidator
from openapi_core.testing import MockRequest
from openapi_schema_validator import OAS31Validator

HOST = "http://127.0.0.1"
# A pattern of the file, the route and the message, and why such a request is not a fault of the sender.
EXPLANATIONS = {
    "is valid under each of": "The alternatives of a oneOf overlap, and the tool takes a value that fits two.",
    r"form-data/|form/primitive|multipart-formdata|^prss|^api.video|b'.*' is not of type 'string'": (
        "openapi-core leaves a part or a raw body as bytes."
    ),
    r"\('(simple|label|matrix)', 'object'\)": "openapi-core splits a member's value at its second `=`.",
    "could not be resolved|RecursionError": "openapi-core cannot follow this discriminator.",
    "is not a 'time'": "openapi-core takes no offset or fraction in a time.",
    "Failed to cast value to object": "No style can write a list of objects, so each is sent as JSON.",
    "read-only property": "openapi-core refuses a path parameter whose schema is read-only.",
    "^(amadeus|swaggerhub|schema-validation).*InvalidParameter": "The description's default does not fit its schema.",
    "^(bbci|logic|schema-additional-properties)": "No request can fit the description as it is written.",
}


@functools.lru_cache(1)
def read(file):
    return json.loads(Path(file).read_text())


def validator_of(file, method, path):
    """For one operation, so that none of a similar path is taken for it. Credentials are not judged."""
    whole = read(file)
    item = whole["paths"][path]
    if "$ref" in item:
        item = whole["paths"][item["$ref"].rsplit("/")[-1].replace("~1", "/")] if "/paths/" in item["$ref"] else item
    item = {**item, "servers": [{"url": HOST}]}
    if method in item:
        item[method] = {**item[method], "security": [], "servers": [{"url": HOST}]}
    description = {**whole, "paths": {**whole["paths"], "/judged": item}, "security": [], "servers": [{"url": HOST}]}
    validator = V30RequestValidator if whole["openapi"].startswith("3.0") else V31RequestValidator
    loads = {kind: lambda body, **_: json.loads(body) for kind in re.findall(r'"(\w+/[^"]*json)"', json.dumps(item))}
    return validator(SchemaPath.from_dict(description, handlers={}), extra_media_type_deserializers=loads)


def request_of(sent, template):
    """As a web framework would give it."""
    method, target = sent["line"].split(" ")
    query = target.partition("?")[2]
    pieces = re.split(r"\{(.*?)\}", template.partition("#")[0])
    values = re.fullmatch("([^/?]+?)".join(re.escape(piece) for piece in pieces[::2]) + "([?&].*)?", target).groups()[
        :-1
    ]
    view_args = {}
    for name, value in zip(pieces[1::2], values, strict=True):
        # openapi-core looks a label or a matrix up under its spelling in RFC 6570.
        view_args |= dict.fromkeys([name, f".{name}", f".{name}*", f";{name}", f";{name}*"], unquote(value))
    headers = {"authorization": "Bearer not-judged", **sent["headers"]}
    return MockRequest(
        HOST,
        method,
        "/judged",
        args=parse_qsl(query, keep_blank_values=True),
        view_args=view_args,
        headers=headers,
        cookies={name: unquote(cookie.value) for name, cookie in SimpleCookie(headers.get("cookie", "")).items()},
        data=sent["body"].encode(),
        content_type=headers.get("content-type", ""),
    )


def miss_of(call):
    method, path = call["route"].split(" ", 1)
    try:
        validator_of(call["file"], method.lower(), path).validate(request_of(call["request"], path))
    except Exception as error:
        causes = [cause.message for cause in getattr(error.__cause__, "schema_errors", [])]
        return f"{type(error).__name__}: {'; '.join(causes) or error.__cause__ or error}"
    return None


def fits_tool(call):
    """The generator writes no XML, and cannot meet every pattern. The tool leaves both to the server."""
    if "xml" in call["request"]["headers"].get("content-type", ""):
        return False
    try:
        return OAS31Validator(call["schema"]).is_valid(call["arguments"])
    except Exception:
        return True


calls = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
sent = [call for call in calls if call["request"] and fits_tool(call)]
misses = Counter()
missed_examples = 0
for call in sent:
    if miss := miss_of(call):
        missed_examples += "oas-examples" in call["file"]
        line = f"{Path(call['file']).name}, {call['route']}: {miss}"
        misses[next((why for pattern, why in EXPLANATIONS.items() if re.search(pattern, line)), line[:500])] += 1
for why, count in misses.most_common():
    print(count, why)
print(f"{len(sent) - misses.total()} of {len(sent)} requests are valid.")
print(
    f"{missed_examples} of the misses are among the examples' {sum('oas-examples' in call['file'] for call in sent)}."
)
print(f"{len(calls) - len(sent)} more sets of generated arguments did not fit their tool, or needed XML.")
assert set(misses) <= set(EXPLANATIONS.values()), "a miss has no explanation"
assert misses.total() * 100 <= len(sent) and len(sent) * 10 >= len(calls) * 9
