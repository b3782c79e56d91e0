// The trail is searched by a tool's whole name, so a part of one is first matched against the names that are known.

import type { VNode } from "preact";
import { get } from "../api";
import { clip } from "../format";
import { server } from "../state";
import { useLoad, useStore } from "../store";
import { Empty, useFirst } from "../ui";

/** The names that the text may mean, which is the text itself if it matches none. Undefined until that is known. */
export function useMeantTools(text: string | undefined): string[] | undefined {
  const live = useStore(server).tools.map(({ name }) => name);
  const isPlain = !text || live.includes(text);
  // The trail also has tools that are gone, and names that were asked for in vain.
  const { data, error } = useLoad(String(isPlain), async () =>
    isPlain ? [] : (await get<{ tools: { tool: string }[] }>("/history/tools")).tools.map(({ tool }) => tool),
  );
  if (isPlain) return text ? [text] : [];
  if (!data && !error) return undefined;
  const names = [...new Set([...(data ?? []), ...live])];
  const found = names.filter((name) => name.toLowerCase().includes(text.toLowerCase()));
  return found.length && !found.includes(text) ? found : [text];
}

export function ToolChoice({ names, linkTo }: { names: string[]; linkTo: (name: string) => string }): VNode {
  const [shown, more] = useFirst(names, 30);
  return (
    <Empty title="Which tool?">
      <div class="row">
        {shown.map((name) => (
          <a class="button chip mono" href={linkTo(name)}>
            {clip(name, 40)}
          </a>
        ))}
      </div>
      {more}
    </Empty>
  );
}
