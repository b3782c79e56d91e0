// A tool's title and description stand in its file's header, which the fields read and rewrite.

export type HeaderKey = "title" | "description";

interface Language {
  name: string;
  about: string;
  starter: string;
  /** Where the setting stands, or would stand, and its value. */
  find(code: string, key: HeaderKey): { from: number; to: number; value: string } | undefined;
  line(key: HeaderKey, value: string): string;
}

const python: Language = {
  name: "Python",
  about: "A function that runs in a sandbox, with pandas at hand. Its annotations give the schema.",
  starter: `def process(text: str, times: int = 2) -> str:
    """Repeat a text.

    Args:
        text: What to repeat.
        times: How often.
    """
    return " ".join([text] * times)
`,
  find(code, key) {
    const head = /^(?:[ \t]*(?:#.*|"""[^]*?""".*|'''[^]*?'''.*)?\n)*/.exec(code)![0];
    // A value goes on in the lines after it that are indented further.
    const found = new RegExp(`^#[ ]?${key}[ ]*[:=][ ]?(.*(?:\\n#[ ]{2,}.*)*)\\n`, "im").exec(head);
    if (found) return { from: found.index, to: found.index + found[0].length, value: found[1].replace(/\n# +/g, " ") };
    const place = /^(#!.*\n)?(# ?title.*\n(?!# {2}))?/.exec(code)![0].length;
    return { from: place, to: place, value: "" };
  },
  line: (key, value) => (value ? `# ${key}: ${value.replaceAll("\n", " ")}\n` : ""),
};

const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);

const tomlLiteral = (text: string): string =>
  text.includes("\n") ? `"""\n${text.split("\n").map(escaped).join("\n")}"""` : JSON.stringify(text);

function tomlText(literal: string): string {
  const quotes = /^("""|'''|"|')/.exec(literal)![0];
  const inner = literal.slice(quotes.length, -quotes.length).replace(/^\n/, "");
  // A backslash at a line's end joins it to the next.
  const asJson = (piece: string) => (/^\\\s/.test(piece) ? "" : piece[1] ? piece : escaped(piece));
  try {
    return quotes[0] === "'" ? inner : JSON.parse(`"${inner.replace(/\\[ \t]*\n\s*|\\.|["\n\t]/g, asJson)}"`);
  } catch {
    return inner;
  }
}

const lava: Language = {
  name: "Lava",
  about: "A template that reads and writes the database. Its arguments never become SQL.",
  starter: `+++
description = "Greet someone."

[[parameters]]
name = "name"
description = "Whom to greet."
required = true
+++
Hello, {{ name | Capitalize }}!
`,
  find(code, key) {
    const fence = /^\s*\+\+\+.*\n/.exec(code);
    if (!fence) return undefined;
    // The parameters have descriptions too, after the tool's own settings.
    const setting =
      /^[ \t]*(?:(\w+)[ \t]*=[ \t]*("""(?:\\[^]|[^\\])*?"{3,5}|'''[^]*?'{3,5}|"(?:[^"\\\n]|\\.)*"|'.*?').*\n|(\[\[|\+\+\+))/gm;
    for (const found of code.slice(fence[0].length).matchAll(setting)) {
      if (found[3]) break;
      const from = fence[0].length + found.index;
      if (found[1] === key) return { from, to: from + found[0].length, value: tomlText(found[2]) };
    }
    return { from: fence[0].length, to: fence[0].length, value: "" };
  },
  line: (key, value) => (value || key === "description" ? `${key} = ${tomlLiteral(value)}\n` : ""),
};

export function languageOf(ending: string): Language {
  const other = { name: `.${ending}`, about: "", starter: "", find: () => undefined, line: () => "" };
  return ending.toLowerCase() === "py" ? python : ending.toLowerCase() === "lava" ? lava : other;
}

export function withSetting(ending: string, code: string, key: HeaderKey, value: string): string {
  const language = languageOf(ending);
  const place = language.find(code, key);
  return place ? code.slice(0, place.from) + language.line(key, value) + code.slice(place.to) : code;
}
