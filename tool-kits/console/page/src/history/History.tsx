import type { VNode } from "preact";
import { href, route } from "../route";
import { server } from "../state";
import { useStore } from "../store";
import { Code, Empty, Tabs } from "../ui";
import { Calls } from "./Calls";
import { Tallies } from "./Tallies";

export function History(): VNode {
  const [{ status }, { parts, query }] = [useStore(server), useStore(route)];
  if (!status!.has_history) return <NoHistory />;
  const isByTool = parts[1] === "tools";
  const head = (
    <header class="row">
      <h1>History</h1>
      <Tabs
        label="Views of the history"
        tabs={[
          ["Calls", href(["history", "calls"]), !isByTool],
          ["By tool", href(["history", "tools"]), isByTool],
        ]}
      />
    </header>
  );
  return isByTool ? <Tallies head={head} current={query.get("tool")} /> : <Calls head={head} query={query} />;
}

export function NoHistory(): VNode {
  return (
    <Empty title="No history is kept here">
      <p>
        Set <code>store</code> in <code>toolwright.toml</code> to a database, or take <code>store = false</code> out.
      </p>
      <p>In a program of your own:</p>
      <Code
        text={
          'let store = Store::open("tools.db").await?;\nlet tools = store.attach(builder).build()?;\nConsole::new(tools).with_store(store)'
        }
      />
    </Empty>
  );
}
