import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { get } from "../api";
import { clip } from "../format";
import { href } from "../route";
import { server } from "../state";
import { useLoad, useStore } from "../store";
import { Badge, Empty, Loaded, Scroll, Switch, useFirst } from "../ui";
import { share, UsageView } from "./Usage";

interface Tally {
  tool: string;
  calls: number;
  errors: number;
}

export function Tallies({ head, current }: { head: VNode; current: string | null }): VNode {
  const loading = useLoad("tallies", () => get<{ tools: Tally[] }>("/history/tools"), 0, 5000);
  const known = new Set(useStore(server).tools.map((tool) => tool.name));
  const [[text, order], set] = useState(["", "Most calls"]);
  const found = (loading.data?.tools ?? []).filter(({ tool }) => tool.toLowerCase().includes(text.toLowerCase()));
  const [shown, more] = useFirst(order === "Most errors" ? found.toSorted((a, b) => b.errors - a.errors) : found, 50);
  const chosen = current ?? shown[0]?.tool;
  return (
    <div class={`with-detail even ${current ? "chosen" : ""}`}>
      <div class="page stack wide">
        {head}
        <div class="row" role="search">
          <input
            type="search"
            class="short"
            aria-label="Tool"
            placeholder="Any tool"
            value={text}
            onInput={(event) => set([event.currentTarget.value, order])}
          />
          <Switch
            label="Order"
            options={["Most calls", "Most errors"]}
            value={order}
            onChange={(next) => set([text, next])}
          />
        </div>
        <Loaded from={loading}>
          {() =>
            !shown.length ? (
              <Empty title={text ? "No tool matches" : "No calls yet"} />
            ) : (
              <Scroll label="Tools">
                <table class="calls">
                  <thead>
                    <tr>
                      <th>Tool</th>
                      <th class="number">Calls</th>
                      <th class="number">Errors</th>
                    </tr>
                  </thead>
                  <tbody>
                    {shown.map(({ tool, calls, errors }) => (
                      <tr key={tool} class={tool === chosen ? "current" : undefined}>
                        <th scope="row">
                          <a class="mono" href={href(["history", "tools"], { tool })}>
                            {clip(tool, 40).trim() || "(no name)"}
                          </a>{" "}
                          {!known.has(tool) && <Badge>no such tool</Badge>}
                        </th>
                        <td class="number">{calls.toLocaleString("en")}</td>
                        <td class="number">{share(errors, calls)}</td>
                      </tr>
                    ))}
                  </tbody>
                </table>
              </Scroll>
            )
          }
        </Loaded>
        {more}
      </div>
      {chosen && (
        <aside class="detail stack" aria-label="Usage">
          <a class="back" href={href(["history", "tools"])}>
            ← All tools
          </a>
          <h2 class="mono">{chosen}</h2>
          <UsageView tool={chosen} />
        </aside>
      )}
    </div>
  );
}
