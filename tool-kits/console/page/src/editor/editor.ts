// CodeMirror, behind the little that the page needs of it.

import { indentWithTab } from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import { HighlightStyle, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { lintGutter, setDiagnostics } from "@codemirror/lint";
import { EditorState, Prec } from "@codemirror/state";
import { EditorView, keymap } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { basicSetup } from "codemirror";
import type { Mistake } from "../types";
import { lava } from "./lava";

export interface Editor {
  setCode(code: string): void;
  mark(mistake: Mistake | null): void;
  goTo(line: number): void;
  destroy(): void;
}

/** Where a file's editor leaves its undo history and its selection for the next one. */
export interface Memory {
  state?: EditorState;
}

// Quotes are not paired, since typing the end of a `"""` string would then leave strays.
const pairs = Prec.highest(EditorState.languageData.of(() => [{ closeBrackets: { brackets: ["(", "[", "{"] } }]));

const colours = HighlightStyle.define([
  { tag: [tags.keyword, tags.meta], color: "var(--syntax-keyword)" },
  { tag: tags.string, color: "var(--syntax-string)" },
  { tag: [tags.number, tags.bool, tags.null, tags.atom], color: "var(--syntax-number)" },
  {
    tag: [
      tags.typeName,
      tags.className,
      tags.function(tags.variableName),
      tags.function(tags.definition(tags.variableName)),
    ],
    color: "var(--syntax-name)",
  },
  { tag: tags.comment, color: "var(--quiet)" },
]);

const look = EditorView.theme({
  "&": { height: "100%", color: "var(--text)", backgroundColor: "var(--surface)" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", fontSize: "13px", lineHeight: "1.6" },
  ".cm-gutters, .cm-panels, .cm-tooltip": {
    color: "var(--quiet)",
    backgroundColor: "var(--sunken)",
    borderColor: "var(--line)",
  },
  ".cm-tooltip": { color: "var(--text)" },
  ".cm-button, .cm-textfield": { color: "var(--text)", background: "var(--surface)", borderColor: "var(--edge)" },
  ".cm-activeLine, .cm-activeLineGutter": { backgroundColor: "color-mix(in srgb, var(--text) 4%, transparent)" },
  ".cm-cursor": { borderLeftColor: "var(--text)" },
  "&.cm-editor .cm-scroller .cm-selectionLayer .cm-selectionBackground, .cm-selectionMatch": {
    background: "var(--selected)",
  },
});

export function createEditor(
  host: HTMLElement,
  ending: string,
  code: string,
  memory: Memory,
  onChange: (code: string) => void,
): Editor {
  // In a shadow root CodeMirror needs no inline style sheet, which the page's policy forbids.
  const root = host.attachShadow({ mode: "open" });
  memory.state ??= EditorState.create({
    doc: code,
    extensions: [
      basicSetup,
      pairs,
      ending === "py" ? [python(), indentUnit.of("    ")] : ending === "lava" ? lava : [],
      // The page takes this key for Test.
      Prec.high(keymap.of([indentWithTab, { key: "Mod-Enter", run: () => true }])),
      lintGutter(),
      syntaxHighlighting(colours),
      look,
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": "Code", tabindex: "0" }),
      EditorView.updateListener.of(({ state, docChanged }) => {
        memory.state = state;
        if (docChanged) onChange(state.doc.toString());
      }),
    ],
  });
  const view = new EditorView({
    root,
    parent: root,
    state: memory.state,
    scrollTo: EditorView.scrollIntoView(memory.state.selection.main.head),
  });
  const lineAt = (number: number) => view.state.doc.line(Math.max(1, Math.min(number, view.state.doc.lines)));
  return {
    setCode(code) {
      if (code !== view.state.doc.toString())
        view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: code } });
    },
    mark(mistake) {
      const line = mistake?.line ? lineAt(mistake.line) : null;
      const marks = line
        ? [
            {
              from: line.to - line.text.trimStart().length,
              to: line.to,
              severity: "error" as const,
              message: mistake!.message,
            },
          ]
        : [];
      view.dispatch(setDiagnostics(view.state, marks));
    },
    goTo(number) {
      view.dispatch({ selection: { anchor: lineAt(number).to }, scrollIntoView: true });
      view.focus();
    },
    destroy: () => view.destroy(),
  };
}
