"""A docstring as a purpose and the descriptions of parameters, in Google's style, NumPy's, reST or Epydoc."""

import inspect
import re

PARAMETERS = "args|arguments|parameters|params|keyword args|keyword arguments|other parameters|attributes"
OTHERS = "returns?|yields?|raises|examples?|see also|references|todo"
SECTION = re.compile(rf"(?:(?P<parameters>{PARAMETERS})|{OTHERS})\s*(?::.*)?", re.IGNORECASE)
FIELD = re.compile(r"[:@](?P<kind>\w+)(?:\s+[^:]*?(?P<name>\w+))?\s*:(?P<text>.*)")
FIELD_KINDS = ("param", "parameter", "arg", "argument", "key", "keyword", "ivar")
ENTRY = re.compile(r"[-*\s]*(?P<names>`?\w+`?(?:,\s*\w+)*)\s*(?:\(.*?\))?\s*(?:[:-]\s*(?P<text>.*))?")


def parse(docstring: str | None) -> tuple[str, dict[str, str]]:
    lines = inspect.cleandoc(docstring or "").splitlines()
    purpose: list[str] = []
    described: dict[str, list[str]] = {}
    # `current` takes the lines that go on with an entry. `margin` is where the entries of the section start.
    current, in_parameters, is_numpy, margin = purpose, False, False, None
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        text, indent = line.strip(), len(line) - len(line.lstrip())
        is_underlined = bool(text) and re.fullmatch(r"\s*-{3,}\s*", following) is not None
        section, field = SECTION.fullmatch(text), FIELD.fullmatch(text)
        if re.fullmatch("-{3,}", text):
            continue
        if indent == 0 and (is_underlined or (section and ":" in text and not (in_parameters and is_numpy))):
            current, in_parameters, is_numpy, margin = [], bool(section and section["parameters"]), is_underlined, None
        elif indent == 0 and field:
            current, in_parameters = [field["text"]], False
            if field["kind"] in FIELD_KINDS and field["name"]:
                described[field["name"]] = current
        elif in_parameters and text and (margin is None or indent <= margin):
            entry, margin = ENTRY.fullmatch(text), indent if margin is None else margin
            current = [] if is_numpy or not entry else [entry["text"] or ""]
            described.update((name, current) for name in re.findall(r"\w+", entry["names"] if entry else ""))
        elif text.startswith(">>>"):
            current = []
        else:
            current.append(line)
    return "\n".join(purpose).strip(), {name: " ".join(" ".join(parts).split()) for name, parts in described.items()}
