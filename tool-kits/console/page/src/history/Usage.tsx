import type { VNode } from "preact";
import { get, path } from "../api";
import { counted, duration } from "../format";
import { href } from "../route";
import { server } from "../state";
import { useLoad } from "../store";
import type { Pattern, Usage } from "../types";
import { Loaded, Note, Ticked } from "../ui";
import { NoHistory } from "./History";

export function share(part: number, whole: number): string {
  return part
    ? `${part.toLocaleString("en")} (${(part / whole).toLocaleString("en", { style: "percent", maximumSignificantDigits: 2 })})`
    : "0";
}

export function UsageView({ tool }: { tool: string }): VNode {
  return server.value.status!.has_history ? <Figures tool={tool} /> : <NoHistory />;
}

function Figures({ tool }: { tool: string }): VNode {
  const loading = useLoad(tool, () => get<Usage>(path`/history/usage?tool=${tool}`), 0, 5000);
  const show = ({ calls, errors, sampled, latency, repairs, faults, failures }: Usage) => {
    if (!calls) return <p class="quiet">It has not been called yet.</p>;
    const tiles = [
      ["Calls", calls.toLocaleString("en")],
      ["Errors", share(errors, calls)],
      ...(latency
        ? [
            ["Median", duration(latency.median_seconds)],
            ["95% within", duration(latency.p95_seconds)],
            ["Slowest", duration(latency.max_seconds)],
          ]
        : []),
    ];
    return (
      <>
        <dl class="tiles">
          {tiles.map(([name, value]) => (
            <div>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ))}
        </dl>
        <p class="quiet">
          {latency && "Times include any wait for approval, for a limit or for a retry. "}
          {sampled < calls && `All but the counts are of the latest ${counted(sampled, "call")}. `}
          <a href={href(["history", "calls"], { tool })}>See the calls</a>
        </p>
        <Patterns
          title="Faults"
          advice="These calls were refused. Say in the parameter's description what it takes."
          patterns={faults}
        />
        <Patterns
          title="Repairs"
          advice="These calls ran, but were not written as the schema asks."
          patterns={repairs}
        />
        <Patterns
          title="Other errors"
          advice="The model read these. Each should say how to go on."
          patterns={failures}
        />
        {!faults.length && !repairs.length && !failures.length && (
          <Note tone="good">No call needed a repair or ended in an error.</Note>
        )}
      </>
    );
  };
  return <Loaded from={loading}>{show}</Loaded>;
}

function Patterns({ title, advice, patterns }: { title: string; advice: string; patterns: Pattern[] }): VNode | null {
  if (!patterns.length) return null;
  return (
    <section class="stack tight" aria-label={title}>
      <h3>{title}</h3>
      <p class="quiet small">{advice}</p>
      <ul class="items patterns">
        {patterns.map(({ path, message, calls, example }) => (
          <li>
            <span>
              {path && (
                <>
                  <code>{path}</code>:{" "}
                </>
              )}
              <Ticked text={message} />
            </span>
            <a href={href(["history", "calls"], { call: example })} title="See the latest">
              {counted(calls, "call")}
            </a>
          </li>
        ))}
      </ul>
    </section>
  );
}
