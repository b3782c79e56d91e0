import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { get, path } from "../api";
import { benchOf } from "../call/bench";
import { Runner } from "../call/Runner";
import { UsageView } from "../history/Usage";
import { Markdown } from "../result/Markdown";
import { href } from "../route";
import { SessionPanel } from "../shell/SessionPanel";
import { server, session } from "../state";
import { useLoad, useStore } from "../store";
import type { Tool, ToolDetail } from "../types";
import { Badge, Loaded, Note, Tabs } from "../ui";
import { About } from "./About";
import { Declarations } from "./Declarations";

const TABS = ["Try", "About", "Declarations", "Usage"];

export function ToolPage({ name, tab = "try" }: { name: string; tab?: string }): VNode {
  const { revision, problems, editing } = useStore(server).status!;
  const loading = useLoad(name, () => get<ToolDetail>(path`/tools/${name}`), revision);
  const isOwn = (file: string) => file.replace(/\.\w+$/, "") === name;
  const fileIn = (problem: string) => /([\w-]+\.(?:py|lava))\b/i.exec(problem)?.[1] ?? "";
  const own = problems.filter((problem) => isOwn(fileIn(problem)));
  const file = loading.data?.file ?? (editing && own.map(fileIn)[0]);
  const tabs = loading.data?.kind === "tool" ? TABS : TABS.filter((title) => title !== "Declarations");
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus(), []);
  const current = TABS.find((title) => title.toLowerCase() === tab) ?? "Try";
  return (
    <div class="with-session">
      <div class="page stack">
        <a class="back" href={href(["tools"])}>
          ← All tools
        </a>
        <header class="row">
          <h1 ref={heading} tabIndex={-1} class="mono">
            {name}
          </h1>
          {loading.data && <Hints tool={loading.data} />}
          <span class="grow" />
          {file && (
            <a class="button" href={href(["write", file])}>
              Edit
            </a>
          )}
        </header>
        {own.map((problem) => (
          <Note tone="bad">{`${loading.data ? "Its file has a problem" : "Its file cannot be loaded"}: ${problem}`}</Note>
        ))}
        <Loaded from={loading}>
          {(tool) => (
            <>
              <div class="purpose">
                {tool.title && <b>{tool.title}</b>}
                <Markdown text={tool.purpose} />
                <Origin tool={tool} />
              </div>
              <Tabs
                label="Views of the tool"
                tabs={tabs.map((title) => [title, href(["tools", name, title.toLowerCase()]), title === current])}
              />
              {current === "Try" && <Lacks tool={tool} />}
              {current === "Try" && <Runner tool={tool} bench={benchOf(name)} />}
              {current === "About" && <About tool={tool} />}
              {current === "Declarations" && <Declarations tool={tool} />}
              {current === "Usage" && <UsageView tool={name} />}
            </>
          )}
        </Loaded>
      </div>
      {current === "Try" && <SessionPanel />}
    </div>
  );
}

function Origin({ tool }: { tool: Tool }): VNode | null {
  const operation = tool.tags.includes("openapi") && /[A-Z]+ \/.*/.exec(tool.source)?.[0];
  if (operation)
    return (
      <p class="quiet">
        It sends <code>{operation}</code> to the API.
      </p>
    );
  if (tool.uri)
    return (
      <p class="quiet">
        An MCP client reads it at <code>{tool.uri}</code>. No model is told of it.
      </p>
    );
  return tool.kind === "prompt" ? (
    <p class="quiet">A person picks it in their MCP client. No model is told of it.</p>
  ) : null;
}

export function Hints({ tool }: { tool: Tool }): VNode {
  return (
    <>
      {tool.kind !== "tool" && <Badge>{tool.kind}</Badge>}{" "}
      {tool.read_only ? (
        <Badge tone="good">read-only</Badge>
      ) : (
        <Badge tone="warn">{tool.destructive ? "can change things" : "can add things"}</Badge>
      )}
      {tool.idempotent && !tool.read_only && <Badge>idempotent</Badge>}
      {tool.policy.needs_approval && <Badge tone="warn">needs approval</Badge>}
      {tool.tags.map((tag) => (
        <Badge>{tag}</Badge>
      ))}
    </>
  );
}

function Lacks({ tool }: { tool: Tool }): VNode | null {
  const [{ tools }, state] = [useStore(server), useStore(session)];
  if (!state?.waiting_tools.includes(tool.name)) return null;
  const absent = tool.requires.filter((key) => !key.optional && !state.context.some(({ name }) => name === key.name));
  const providers = tools.filter((other) => other.provides.some(({ name }) => absent.some((key) => key.name === name)));
  return (
    <Note tone="warn">
      It needs context that this session lacks.{" "}
      {providers.length ? (
        <>
          Run{" "}
          {providers.slice(0, 5).map(({ name }, index) => (
            <>
              {index > 0 && " or "}
              <a href={href(["tools", name])}>{name}</a>
            </>
          ))}{" "}
          first.
        </>
      ) : (
        "No tool provides it, so the application must."
      )}
    </Note>
  );
}
