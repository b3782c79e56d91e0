import type { VNode } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import type { Call } from "../call/bench";
import { Runner } from "../call/Runner";
import { Parameters } from "../catalogue/About";
import { FindingList } from "../catalogue/Declarations";
import { Hints } from "../catalogue/ToolPage";
import type { Editor } from "../editor/editor";
import { isObject, tryParse } from "../json";
import { goLater, href } from "../route";
import { report } from "../state";
import { useLoad, useStore } from "../store";
import type { Mistake } from "../types";
import { Badge, Note, Ticked, useIsInBanner } from "../ui";
import { CodeEditor } from "./CodeEditor";
import { Conflict } from "./Conflict";
import { languageOf, withSetting, type HeaderKey } from "./languages";
import type { Stored, ToolFile } from "./toolFile";

/** Where a test failed: the innermost line of a traceback that is in this file, or the place in Lava's message. */
function failureOf(call: Call | undefined, file: string): Mistake | null {
  const said = call?.outcome?.status === "error" && tryParse(call.outcome.text);
  if (!isObject(said)) return null;
  const [message, traceback = ""] = [String(said.error), call!.outcome!.notes.traceback];
  const place = traceback.split(`${file}", line `).slice(1).at(-1) ?? message.split(`${file}:`)[1];
  const line = parseInt(place ?? "");
  return line ? { message, line } : null;
}

export function Workbench({ file }: { file: ToolFile }): VNode {
  const { name, code, base, checked, sound, isChecking, isSaving, saved, refusal, conflict } = useStore(file);
  const { call } = useStore(file.bench);
  const editor = useRef<Editor>(null);
  const trial = useRef<HTMLDivElement>(null);
  const alarm = useRef<HTMLDivElement>(null);
  const failure = useMemo(() => failureOf(call, file.file), [call?.outcome]);
  const found = refusal ?? checked?.mistake ?? (call?.code === code ? failure : null);
  const mistake = useIsInBanner(found?.message) ? null : found;
  const save = async (over?: Stored | null) => {
    const move = goLater();
    if (await file.save(over)) move(href(["write", file.key]), true);
    else requestAnimationFrame(() => alarm.current?.scrollIntoView({ block: "nearest" }));
  };
  const keepBoth = () => {
    const move = goLater();
    file.saveCopy().then((isSaved) => isSaved && move(href(["write", file.key]), true), report);
  };
  const goTo = (line: number) => editor.current?.goTo(line);
  useLoad("disk", () => file.follow(), 0, 1500);
  useEffect(() => {
    const take = (event: KeyboardEvent) => {
      const isInEditor = (event.target as Element).matches(".editor");
      if (!(event.ctrlKey || event.metaKey) || !(event.key === "s" || (event.key === "Enter" && isInEditor))) return;
      event.preventDefault();
      void (event.key === "s" ? save() : trial.current?.querySelector("form")?.requestSubmit());
    };
    addEventListener("keydown", take);
    return () => removeEventListener("keydown", take);
  }, []);
  const remove = () => {
    const move = goLater();
    if (confirm(base ? `Delete ${file.key} and its tool?` : "Discard this code?"))
      file.delete().then(() => move(href(["write"])), report);
  };
  const revert = () => confirm("Discard your changes?") && file.revert().catch(report);
  const tool = sound?.tool && { ...sound.tool, name };
  const findings = checked?.tool?.findings.filter((finding) => finding.severity !== "note") ?? [];
  return (
    <div class="page stack wide">
      <a class="back" href={href(["write"])}>
        ← All files
      </a>
      <header class="row">
        <h1 class="mono">{file.file}</h1>
        {file.isChanged && <Badge tone="warn">unsaved</Badge>}
        <span class="grow" role="status">
          {saved === "live" && (
            <>
              Saved, and live. <a href={href(["tools", name])}>Try it</a>.
            </>
          )}
          {saved === "disabled" && "Saved. It is disabled, so it is not live."}
          {saved === "reloaded" && "It was changed elsewhere, and this is the new version."}
        </span>
        {base && file.isChanged && <button onClick={revert}>Revert</button>}
        <button onClick={remove}>{base ? "Delete" : "Discard"}</button>
        <button class="primary" title="Ctrl+S" aria-disabled={isSaving} onClick={() => save()}>
          {isSaving ? "Saving…" : "Save"}
        </button>
      </header>
      <div ref={alarm} class="stack">
        {mistake && refusal && (
          <div role="alert">
            <MistakeNote mistake={mistake} goTo={goTo} />
          </div>
        )}
        {conflict !== undefined && (
          <Conflict file={file} theirs={conflict} onReplace={() => save(conflict)} onKeepBoth={keepBoth} />
        )}
      </div>
      <div class="workbench">
        <div class="stack">
          <div class="header-fields">
            <label>
              Name
              <input
                class="mono"
                value={name}
                spellcheck={false}
                onInput={(event) => file.edit({ name: event.currentTarget.value })}
              />
            </label>
            <Setting file={file} name="title" label="Title" fallback="A name for people" />
            <Setting
              file={file}
              name="description"
              label="Description"
              fallback={tool?.purpose ?? "What it does, and when to use it"}
            />
          </div>
          <CodeEditor file={file} mistake={mistake} handle={editor} />
          <div role="status" class="stack tight">
            {mistake && !refusal && <MistakeNote mistake={mistake} goTo={goTo} />}
            {checked?.warnings.map((warning) => (
              <Note tone="warn">{warning}</Note>
            ))}
          </div>
          <p class="quiet small">Ctrl+S saves, and Ctrl+Enter tests. Escape and then Tab leaves the editor.</p>
        </div>
        <div class="stack" ref={trial}>
          <section class="card stack" aria-label="Discovered schema">
            <div class="row">
              <h2>Schema</h2>
              {tool && <Hints tool={tool} />}
              <span class="grow" />
              <span class="quiet small">
                {isChecking ? "Checking…" : checked?.mistake && tool && "From before the mistake"}
              </span>
            </div>
            {tool ? (
              <Parameters tool={tool} />
            ) : (
              <p class="quiet">
                {checked
                  ? "It appears once the code is sound."
                  : file.ending === "py"
                    ? "Reading the code. If Python has to be set up first, that takes a few minutes."
                    : "Reading the code."}
              </p>
            )}
            {findings.length > 0 && <FindingList findings={findings} />}
          </section>
          {tool && <Runner tool={tool} bench={file.bench} draft={file.draft} />}
        </div>
      </div>
    </div>
  );
}

function Setting({
  file,
  name,
  label,
  fallback,
}: {
  file: ToolFile;
  name: HeaderKey;
  label: string;
  fallback: string;
}): VNode {
  const place = languageOf(file.ending).find(file.value.code, name);
  const control = {
    value: place?.value ?? "",
    disabled: !place,
    placeholder: fallback,
    onInput: ({ currentTarget }: Event) =>
      file.edit({ code: withSetting(file.ending, file.value.code, name, (currentTarget as HTMLInputElement).value) }),
  };
  return (
    <label class={name}>
      {label}
      {name === "description" ? <textarea rows={1} {...control} /> : <input {...control} />}
    </label>
  );
}

function MistakeNote({ mistake, goTo }: { mistake: Mistake; goTo: (line: number) => void }): VNode {
  return (
    <div class="note bad">
      {mistake.line && (
        <>
          <button class="link" onClick={() => goTo(mistake.line!)}>
            Line {mistake.line}
          </button>
          {" · "}
        </>
      )}
      <Ticked text={mistake.message} />
    </div>
  );
}
