import type { RefObject, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Editor } from "../editor/editor";
import { report } from "../state";
import type { Mistake } from "../types";
import type { ToolFile } from "./toolFile";

// @ts-expect-error: it is the name that the build gives the module.
const load = (): Promise<typeof import("../editor/editor")> => import("./editor.js");

export function CodeEditor({
  file,
  mistake,
  handle,
}: {
  file: ToolFile;
  mistake: Mistake | null;
  handle: RefObject<Editor | null>;
}): VNode {
  const host = useRef<HTMLDivElement>(null);
  const [editor, setEditor] = useState<Editor>();
  useEffect(() => {
    load().then(({ createEditor }) => {
      if (!host.current) return;
      handle.current = createEditor(host.current, file.ending.toLowerCase(), file.value.code, file.memory, (code) =>
        file.edit({ code }),
      );
      setEditor(handle.current);
    }, report);
    return () => handle.current?.destroy();
  }, []);
  useLayoutEffect(() => editor?.setCode(file.value.code), [editor, file.value.code]);
  useEffect(() => editor?.mark(mistake), [editor, mistake]);
  return <div class="editor" ref={host} />;
}
