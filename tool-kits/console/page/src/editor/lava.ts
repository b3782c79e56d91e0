// Colours for a Lava file: a TOML header between two lines of +++, and then Liquid's tags and outputs.

import { StreamLanguage, type StringStream } from "@codemirror/language";
import { toml } from "@codemirror/legacy-modes/mode/toml";

interface State {
  place: "start" | "header" | "text" | "tag";
  header: unknown;
  /** What the next word is, if it follows `{%` or `|`. */
  next: string | null;
}

function inTag(stream: StringStream, state: State): string | null {
  if (stream.eatSpace()) return null;
  const next = state.next;
  state.next = null;
  if (stream.match(/^-?(%}|}})/)) return ((state.place = "text"), "meta");
  if (stream.match(/^('[^']*'|"[^"]*")/)) return "string";
  if (stream.match(/^\d[\d.]*/)) return "number";
  if (stream.match(/^(and|or|in|contains|true|false|null|nil|empty|blank)\b/)) return "keyword";
  if (stream.match(/^\w+/)) return next;
  if (stream.next() === "|") state.next = "typeName";
  return null;
}

export const lava = StreamLanguage.define<State>({
  startState: (indent) => ({ place: "start", header: toml.startState!(indent), next: null }),
  copyState: (state) => structuredClone(state),
  token(stream, state) {
    if ((state.place === "start" || state.place === "header") && stream.sol() && stream.match(/^\s*\+\+\+\s*$/)) {
      state.place = state.place === "start" ? "header" : "text";
      return "meta";
    }
    if (state.place === "header") return toml.token(stream, state.header);
    if (state.place === "tag") return inTag(stream, state);
    if (stream.match(/^{[{%]-?/)) {
      [state.place, state.next] = ["tag", stream.current().includes("%") ? "keyword" : null];
      return "meta";
    }
    state.place = "text";
    stream.next();
    stream.eatWhile(/[^{]/);
    return null;
  },
  languageData: { commentTokens: { block: { open: "{% comment %}", close: "{% endcomment %}" } } },
});
