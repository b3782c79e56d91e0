import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { cancelRun } from "../call/bench";
import { deleteArtifact, report, upload } from "../state";
import { useStore } from "../store";
import type { Artifact } from "../types";
import { FilePicker, Note, submitOnEnter } from "../ui";
import { chat, send, unsent } from "./conversation";

export function Composer(): VNode {
  const [message, { isRunning, runId }] = [useStore(unsent), useStore(chat)];
  const [uploads, setUploads] = useState(0);
  const box = useRef<HTMLTextAreaElement>(null);
  useEffect(() => box.current?.focus(), []);
  const attach = async (files: File[]) => {
    setUploads((count) => count + 1);
    for (const file of files) {
      await upload(file).then(
        (artifact) => unsent.update({ artifacts: [...unsent.value.artifacts, artifact] }),
        report,
      );
    }
    setUploads((count) => count - 1);
  };
  // Tools and the model find every file of the caller's, so one that is taken off the message is deleted.
  const remove = async (artifact: Artifact) => {
    setUploads((count) => count + 1);
    const isOther = ({ id }: Artifact) => id !== artifact.id;
    await deleteArtifact(artifact).then(
      () => unsent.update({ artifacts: unsent.value.artifacts.filter(isOther) }),
      report,
    );
    setUploads((count) => count - 1);
  };
  const takeFiles = (event: Event, from: DataTransfer | null) => {
    if (!from?.files.length) return;
    event.preventDefault();
    void attach([...from.files]);
  };
  const submit = (event: Event) => {
    event.preventDefault();
    if (!uploads && (message.text.trim() || message.artifacts.length)) void send(message);
  };
  return (
    <form
      class="composer"
      onSubmit={submit}
      onDragOver={(event) => event.preventDefault()}
      onDrop={(event) => takeFiles(event, event.dataTransfer)}
    >
      <textarea
        ref={box}
        aria-label="Message"
        placeholder="Ask something that the tools can answer"
        rows={2}
        value={message.text}
        onInput={(event) => unsent.update({ text: event.currentTarget.value })}
        onKeyDown={submitOnEnter}
        onPaste={(event) => takeFiles(event, event.clipboardData)}
      />
      {message.artifacts.map(
        ({ name, problem }) => problem && <Note tone="bad">{`Lookups cannot read ${name}: ${problem}`}</Note>,
      )}
      <div class="row">
        <FilePicker label={uploads ? "Uploading…" : "Attach"} onFiles={attach} />
        {message.artifacts.map((artifact) => (
          <button type="button" class="chip" aria-label={`Remove ${artifact.name}`} onClick={() => remove(artifact)}>
            {artifact.name} ×
          </button>
        ))}
        <span class="grow" />
        {runId && (
          <button type="button" onClick={() => cancelRun(runId)}>
            Stop
          </button>
        )}
        <button class="primary" aria-disabled={isRunning || uploads > 0}>
          Send
        </button>
      </div>
    </form>
  );
}
