import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { counted } from "../format";
import { SessionPanel } from "../shell/SessionPanel";
import { report, server, session } from "../state";
import { useStore } from "../store";
import { Code, Empty, Note } from "../ui";
import { Composer } from "./Composer";
import { catchUp, chat, clear, restore } from "./conversation";
import { EntryView } from "./Entry";

export function Chat(): VNode {
  return useStore(server).status!.has_chat ? <Talk /> : <NoModel />;
}

function Talk(): VNode {
  const [{ entries, isRunning, runId, revision, hasEarlier }, { status, tools }] = [useStore(chat), useStore(server)];
  useEffect(() => void catchUp().catch(report), [useStore(session)?.id]);
  const [scroller, isFollowing] = [useRef<HTMLDivElement>(null), useRef(true)];
  const prompts = entries.filter((entry) => entry.kind === "prompt").length;
  useLayoutEffect(() => void (isFollowing.current = true), [prompts]);
  useLayoutEffect(() => {
    if (isFollowing.current) scroller.current!.scrollTop = scroller.current!.scrollHeight;
  }, [entries, isRunning]);
  const noteScroll = ({ scrollHeight, scrollTop, clientHeight }: HTMLElement) =>
    (isFollowing.current = scrollHeight - scrollTop - clientHeight < 80);
  const runStart = entries.findLastIndex((entry) => entry.kind === "end");
  return (
    <div class="with-session">
      <div class="chat">
        <header class="row">
          <h1 class="grow">Chat</h1>
          {hasEarlier && !entries.length && (
            <button onClick={() => restore().catch(report)}>Undo: back to the last chat</button>
          )}
          {entries.length > 0 && (
            <button disabled={isRunning} onClick={() => clear().catch(report)}>
              New chat
            </button>
          )}
        </header>
        <div
          class="transcript"
          ref={scroller}
          role="log"
          aria-label="Conversation"
          aria-busy={isRunning && entries.at(-1)?.kind === "text"}
          tabIndex={0}
          onScroll={(event) => noteScroll(event.currentTarget)}
        >
          <div class="stack">
            {!entries.length && (
              <Empty title="Talk to an agent">
                <p>
                  It has {counted(tools.filter(({ kind }) => kind === "tool").length, "tool")}, and this session's
                  context and files. Each call that it makes appears here, and can be unfolded.
                </p>
              </Empty>
            )}
            {entries.map((entry, index) => (
              <EntryView
                key={index}
                entry={entry}
                runId={index > runStart ? runId : undefined}
                isLast={!isRunning && index === entries.length - 1}
              />
            ))}
            {isRunning && <p class="quiet small working">Working…</p>}
            {revision !== undefined && revision !== status!.revision && (
              <Note>
                The tools have changed. This chat keeps those that it began with, and a new chat gets the new ones.
              </Note>
            )}
          </div>
        </div>
        <Composer />
      </div>
      <SessionPanel />
    </div>
  );
}

function NoModel(): VNode {
  const reason = server.value.status!.why_no_chat;
  return (
    <Empty title="No model is set">
      {reason && <Note tone="warn">{`Chat is off: ${reason}`}</Note>}
      <p>
        Set one of <code>ANTHROPIC_API_KEY</code>, <code>OPENAI_API_KEY</code> and <code>GEMINI_API_KEY</code>, and
        start the console again. <code>--model</code> chooses another than the provider's default.
      </p>
      <p>
        For a local model, put this in <code>toolwright.toml</code>:
      </p>
      <Code text={'model = "openai-chat:qwen3"\n\n[agent]\nbase_url = "http://localhost:11434/v1"'} />
      <p>In a program of your own:</p>
      <Code text="console.with_agent(Agent::new(Provider::from_env()?))" />
    </Empty>
  );
}
