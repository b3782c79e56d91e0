// A file that has changed on disk under unsaved code.

import { diffLines } from "diff";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { go, href } from "../route";
import type { Stored, ToolFile } from "./toolFile";

/** Past this many changed lines, a comparison is slow and tells little. */
const MOST_EDITS = 2000;

interface Props {
  file: ToolFile;
  theirs: Stored | null;
  onReplace: () => void;
  onKeepBoth: () => void;
}

export function Conflict({ file, theirs, onReplace, onKeepBoth }: Props): VNode {
  const adopt = () => {
    file.adopt(theirs!);
    go(href(["write", file.key]), true);
  };
  return (
    <div class="note warn stack" role="alert">
      <b>
        <code>{file.key}</code> was {theirs ? "changed" : "deleted"} elsewhere. The code here is not saved.
      </b>
      {theirs && <Comparison theirs={theirs.code} mine={file.value.code} />}
      <div class="row">
        <button onClick={onReplace}>{theirs ? "Replace it with mine" : "Save mine again"}</button>
        {theirs && <button onClick={onKeepBoth}>Keep both</button>}
        {theirs && <button onClick={adopt}>Drop mine, and load it</button>}
        <button onClick={() => file.dismissConflict()}>Keep editing</button>
      </div>
    </div>
  );
}

function Comparison({ theirs, mine }: { theirs: string; mine: string }): VNode {
  const changes = useMemo(() => diffLines(theirs, mine, { maxEditLength: MOST_EDITS }), [theirs, mine]);
  const marked = (sign: string, lines: string) => lines.replace(/\n$/, "").replace(/^/gm, `${sign} `);
  const all = changes ?? [
    { value: theirs, removed: true, added: false },
    { value: mine, removed: false, added: true },
  ];
  return (
    <figure>
      <figcaption class="small">− is only in the file, and + only here.</figcaption>
      <pre class="comparison" tabIndex={0}>
        {all.map(({ value, added, removed }) =>
          added ? (
            <ins>{marked("+", value)}</ins>
          ) : removed ? (
            <del>{marked("−", value)}</del>
          ) : (
            <span>{marked(" ", value)}</span>
          ),
        )}
      </pre>
    </figure>
  );
}
