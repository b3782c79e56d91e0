import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { get, path } from "../api";
import { benchOf } from "../call/bench";
import { duration } from "../format";
import { isObject, tryParse, write } from "../json";
import { Arguments } from "../result/Arguments";
import { ErrorNote, ForModel, Notes, Repairs } from "../result/Outcome";
import { go, href } from "../route";
import { server } from "../state";
import { useLoad, useStore } from "../store";
import type { RecordDetail, Tool } from "../types";
import { Badge, EndingBadge, Facts, Loaded } from "../ui";
import { CauseAndCalls, describeDecision } from "./Recorded";

const MASK = "****";
const CUT = /\n\[cut: [^\n]*\]$/;
const CHANNELS: Record<string, string> = { direct: "directly", chat: "in a chat", mcp: "over MCP" };

/** Opens the tool's form with the recorded arguments, and runs it unless the person has to look first. */
function runAgain(record: RecordDetail, tool: Tool): void {
  const bench = benchOf(tool.name);
  go(href(["tools", tool.name]));
  if (bench.value.call?.isRunning)
    return bench.update({
      hint: "Nothing was run again: this other call is still running. Wait for it, or cancel it.",
    });
  if (CUT.test(record.arguments ?? ""))
    return bench.update({ hint: "Nothing was run again: the arguments were too long to be recorded whole." });
  const { pinned, secrets } = tool.policy;
  const given = tryParse(record.arguments ?? "{}");
  const isOwn = ([name]: [string, unknown]) => !pinned.includes(name) && !secrets.includes(name);
  const text = isObject(given) ? write(Object.fromEntries(Object.entries(given).filter(isOwn))) : record.arguments!;
  const hint = record.draft
    ? "That was a test of unsaved code, which is not recorded. Run calls the saved tool, which may differ."
    : secrets.length || text.includes(MASK)
      ? "A record holds no secret. Fill that in again, and then run it."
      : !tool.idempotent && !tool.policy.needs_approval
        ? "This tool can change things, so it has not been run again yet. Look the arguments over, and then run it."
        : undefined;
  bench.fill(text, hint);
  bench.update({ call: undefined });
  if (!hint) void bench.run(tool.name);
}

export function CallDetail({
  id,
  place,
}: {
  id: string;
  place: (change: Record<string, string | null>) => string;
}): VNode {
  const [hasEnded, setEnded] = useState(false);
  const loading = useLoad(id, () => get<RecordDetail>(path`/history/calls/${id}`), 0, hasEnded ? 0 : 1000);
  useEffect(() => setEnded(!!loading.data?.status), [loading.data]);
  const tool = useStore(server).tools.find(({ name }) => name === loading.data?.tool);
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus(), []);
  return (
    <aside
      class="detail stack"
      aria-label="Call"
      onKeyDown={(event) => event.key === "Escape" && go(place({ call: null }))}
    >
      <header class="row">
        <h2 class="mono" ref={heading} tabIndex={-1}>
          {loading.data?.tool || "Call"}
        </h2>
        {loading.data && <EndingBadge of={loading.data} />}
        {loading.data?.draft && <Badge>test</Badge>}
        <span class="grow" />
        {tool && (
          <button class="primary" onClick={() => runAgain(loading.data!, tool)}>
            {loading.data!.draft ? "Try the saved tool" : "Run again"}
          </button>
        )}
        <a class="button" href={place({ call: null })}>
          Close
        </a>
      </header>
      <Loaded from={loading}>
        {(record) => (
          <>
            <Facts
              rows={[
                ["When", new Date(record.started_at).toLocaleString()],
                [
                  "Took",
                  record.seconds === null
                    ? `It is ${record.waiting_for_approval ? "waiting for approval" : "running"}, or its process died.`
                    : duration(record.seconds) + (tool?.policy.needs_approval ? ", with the wait for approval" : ""),
                ],
                ["Approval", record.decision && describeDecision(record.decision)],
                ["Tenant", record.tenant],
                ["Code", record.draft && "unsaved, from Test in the editor"],
                [
                  "From",
                  `${record.caller}, ${CHANNELS[record.channel] ?? record.channel}${record.agent ? ` (${record.agent})` : ""}`,
                ],
                [
                  "Attempts",
                  record.cached
                    ? "none: it was cached"
                    : record.attempts !== 1 && record.status && (record.attempts || "none: it was refused"),
                ],
                ["Made by", record.parent_id && <a href={place({ call: record.parent_id })}>another tool's call</a>],
                [
                  "Session",
                  <a href={href(["history", "calls"], { session: record.session_id, call: id })}>its other calls</a>,
                ],
                ["Id", <code>{record.id}</code>],
              ]}
            />
            <h3>Arguments</h3>
            {record.arguments === null ? (
              <p class="quiet">They were refused and may hold a secret, so they were not recorded.</p>
            ) : (
              <Arguments text={record.arguments} />
            )}
            <Repairs repairs={record.repairs} />
            {record.text !== null && (
              <>
                {record.status === "error" && <ErrorNote text={record.text} />}
                <h3>As the model read it</h3>
                <ForModel outcome={{ text: record.text }} />
              </>
            )}
            <CauseAndCalls record={record} />
            <Notes notes={record.notes} />
          </>
        )}
      </Loaded>
    </aside>
  );
}
