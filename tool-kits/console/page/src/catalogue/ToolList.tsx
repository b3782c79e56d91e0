import type { VNode } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import { counted } from "../format";
import { go, href } from "../route";
import { server } from "../state";
import { Store, useStore } from "../store";
import type { Tool } from "../types";
import { useFirst } from "../ui";

const KINDS: Record<string, (tool: Tool) => boolean> = {
  "All tools": () => true,
  "Read-only": (tool) => tool.read_only,
  "Can change things": (tool) => !tool.read_only,
  "Needs approval": (tool) => tool.policy.needs_approval,
  "Uses context": (tool) => tool.requires.length + tool.provides.length > 0,
  Prompts: (tool) => tool.kind === "prompt",
  Resources: (tool) => tool.kind === "resource",
};

const wanted = new Store({ text: "", kind: "All tools" });

/** Every word must be there. A match in the name comes first. */
function search(tools: Tool[], text: string): Tool[] {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const has = (own: string) => words.every((word) => own.toLowerCase().includes(word));
  const rank = (tool: Tool) => (tool.name.toLowerCase() === words.join("_") ? 0 : has(tool.name) ? 1 : 2);
  const found = tools.filter((tool) => has([tool.name, tool.title, tool.purpose, ...tool.tags].join(" ")));
  return found.sort((a, b) => rank(a) - rank(b) || (a.name < b.name ? -1 : 1));
}

/** Up and down go through the search box and the list. */
function step(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
  const places = [...event.currentTarget.querySelectorAll<HTMLElement>("input, li a")];
  const [at, by] = [places.indexOf(event.target as HTMLElement), { ArrowDown: 1, ArrowUp: -1 }[event.key]];
  if (at < 0 || !by) return;
  event.preventDefault();
  places[at + by]?.focus();
}

export function ToolList({ current }: { current?: string }): VNode {
  const [{ tools }, { text, kind }] = [useStore(server), useStore(wanted)];
  const tags = useMemo(() => [...new Set(tools.flatMap((tool) => tool.tags))].sort(), [tools]);
  const fits = KINDS[kind] ?? ((tool: Tool) => tool.tags.includes(kind.slice(1)));
  const found = useMemo(() => search(tools.filter(fits), text), [tools, text, kind]);
  const [shown, more] = useFirst(found, 100);
  const box = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const focus = (event: KeyboardEvent) => {
      if (event.key !== "/" || (event.target as Element).matches("input, textarea, select")) return;
      event.preventDefault();
      box.current?.select();
      box.current?.focus();
    };
    addEventListener("keydown", focus);
    return () => removeEventListener("keydown", focus);
  }, []);
  const openFirst = (event: KeyboardEvent) => event.key === "Enter" && found[0] && go(href(["tools", found[0].name]));
  const tabStop = shown.find((tool) => tool.name === current) ?? shown[0];
  return (
    <nav class="side" aria-label="Tools" onKeyDown={step}>
      <div class="side-head">
        <input
          ref={box}
          type="search"
          aria-label="Search tools"
          placeholder="Search tools  ( / )"
          value={text}
          onInput={(event) => wanted.update({ text: event.currentTarget.value })}
          onKeyDown={openFirst}
        />
        <div class="row">
          <select
            class="grow"
            aria-label="Filter tools"
            value={kind}
            onChange={(event) => wanted.update({ kind: event.currentTarget.value })}
          >
            {Object.keys(KINDS).map((name) => (
              <option>{name}</option>
            ))}
            {tags.map((tag) => (
              <option value={`#${tag}`}>Tag: {tag}</option>
            ))}
          </select>
          <span class="quiet" role="status">
            {counted(found.length, "tool")}
          </span>
        </div>
      </div>
      <div class="side-list">
        {!found.length && tools.length > 0 && <p class="quiet">No tool matches.</p>}
        <ul>
          {shown.map((tool) => (
            <li key={tool.name}>
              <a
                href={href(["tools", tool.name])}
                aria-current={tool.name === current ? "page" : undefined}
                tabIndex={tool === tabStop ? 0 : -1}
              >
                <code>{tool.name}</code>
                <span class="quiet">
                  {tool.kind !== "tool" && <b>{tool.kind} · </b>}
                  {tool.purpose.slice(0, 120)}
                </span>
              </a>
            </li>
          ))}
        </ul>
        {more}
      </div>
    </nav>
  );
}
