import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { get } from "../api";
import { words } from "../format";
import { go, href, route } from "../route";
import { server } from "../state";
import { useLoad, useStore, type Loading } from "../store";
import type { RecordPage } from "../types";
import { Empty, Loaded } from "../ui";
import { CallDetail } from "./CallDetail";
import { CallTable } from "./CallTable";
import { ToolChoice, useMeantTools } from "./ToolChoice";

const ENDINGS =
  "success no_data error invalid_arguments unknown_tool missing_context approval_required denied timeout cancelled panicked failed unfinished".split(
    " ",
  );
const PERIODS = { "Any time": "", "Last hour": "1", "Last day": "24", "Last week": "168" };
const FILTERS = ["tool", "ending", "caller", "session", "hours"];

export function Calls({ head, query }: { head: VNode; query: URLSearchParams }): VNode {
  const place = (change: Record<string, string | null>) =>
    href(["history", "calls"], { ...Object.fromEntries(route.value.query), ...change });
  const filter = Object.fromEntries(FILTERS.flatMap((name) => (query.get(name) ? [[name, query.get(name)!]] : [])));
  const meant = useMeantTools(filter.tool);
  const isSettled = !!meant && meant.length < 2;
  const key = JSON.stringify({ ...filter, tool: meant?.[0] });
  const [trail, setTrail] = useState({ key, cursors: [] as string[] });
  const cursors = trail.key === key ? trail.cursors : [];
  const [isLive, setLive] = useState(true);
  const load = async () => {
    if (!isSettled) return undefined;
    const { hours, ...rest } = filter;
    const search = new URLSearchParams(rest);
    if (filter.tool) search.set("tool", meant[0]);
    // A search for a tool or an ending finds nested calls too.
    if (!filter.tool && !filter.ending) search.set("top_level", "true");
    if (Number(hours) > 0) search.set("since", new Date(Date.now() - Number(hours) * 3_600_000).toISOString());
    if (cursors.length) search.set("after", cursors.at(-1)!);
    return get<RecordPage>(`/history/calls?${search}`);
  };
  const page = useLoad<RecordPage | undefined>(
    key + cursors.at(-1) + isSettled,
    load,
    0,
    isLive && !cursors.length ? 1000 : 0,
  );
  const set = (name: string) => (value: string) => go(place({ [name]: value }), true);
  const call = query.get("call");
  return (
    <div class={`with-detail ${call ? "chosen" : ""}`}>
      <div class="page stack wide">
        {head}
        <div class="row" role="search">
          <TextFilter
            label="Tool"
            value={filter.tool}
            onChange={set("tool")}
            options={useStore(server).tools.map((tool) => tool.name)}
          />
          <select
            aria-label="Result"
            value={filter.ending ?? ""}
            onChange={(event) => set("ending")(event.currentTarget.value)}
          >
            <option value="">Any result</option>
            {ENDINGS.map((ending) => (
              <option value={ending}>{ending === "error" ? "any error" : words(ending)}</option>
            ))}
          </select>
          <TextFilter label="Caller" value={filter.caller} onChange={set("caller")} options={[]} />
          <select
            aria-label="Period"
            value={filter.hours ?? ""}
            onChange={(event) => set("hours")(event.currentTarget.value)}
          >
            {Object.entries(PERIODS).map(([title, hours]) => (
              <option value={hours}>{title}</option>
            ))}
          </select>
          {filter.session && (
            <a class="button chip" href={place({ session: null })}>
              One session ×
            </a>
          )}
          <span class="grow" />
          <label class="row">
            <input
              type="checkbox"
              checked={isLive && !cursors.length}
              disabled={cursors.length > 0}
              onChange={() => setLive(!isLive)}
            />
            Live
          </label>
        </div>
        {meant && !isSettled ? (
          <ToolChoice names={meant} linkTo={(tool) => place({ tool })} />
        ) : (
          <Loaded from={page as Loading<RecordPage>}>
            {({ records, next }) => (
              <>
                {records.length ? (
                  <CallTable records={records} current={call} linkTo={(id) => place({ call: id })} />
                ) : key === "{}" ? (
                  <Empty title="No calls yet">
                    <p>Every call appears here as it is made: from this page, an agent, MCP or the command line.</p>
                  </Empty>
                ) : (
                  <Empty title="No call matches">
                    <p>
                      <a href={href(["history", "calls"])}>Clear the filters</a>
                    </p>
                  </Empty>
                )}
                {(next || cursors.length > 0) && (
                  <div class="row">
                    <button disabled={!cursors.length} onClick={() => setTrail({ key, cursors: cursors.slice(0, -1) })}>
                      ← Newer
                    </button>
                    <span class="quiet">Page {cursors.length + 1}</span>
                    <button disabled={!next} onClick={() => setTrail({ key, cursors: [...cursors, next!] })}>
                      Older →
                    </button>
                  </div>
                )}
              </>
            )}
          </Loaded>
        )}
      </div>
      {call && <CallDetail key={call} id={call} place={place} />}
    </div>
  );
}

/** It takes effect once typing pauses. */
function TextFilter({
  label,
  value = "",
  options,
  onChange,
}: {
  label: string;
  value?: string;
  options: string[];
  onChange: (value: string) => void;
}): VNode {
  const [text, setText] = useState(value);
  useEffect(() => setText(value), [value]);
  useEffect(() => {
    const timer = setTimeout(() => text.trim() !== value && onChange(text.trim()), 300);
    return () => clearTimeout(timer);
  }, [text]);
  return (
    <>
      <input
        type="search"
        class="short"
        aria-label={label}
        placeholder={`Any ${label.toLowerCase()}`}
        list={`${label}-names`}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      <datalist id={`${label}-names`}>
        {options
          .filter((name) => name.toLowerCase().includes(text.toLowerCase()))
          .slice(0, 50)
          .map((name) => (
            <option value={name} />
          ))}
      </datalist>
    </>
  );
}
