import type { VNode } from "preact";
import { get } from "../api";
import { href, route } from "../route";
import { server } from "../state";
import { useLoad, useStore } from "../store";
import type { Status } from "../types";
import { Badge, Code, Empty, Loaded, useFirst } from "../ui";
import { languageOf } from "./languages";
import { changes, hasUnsaved, newFile, ToolFile, unsavedFiles } from "./toolFile";
import { Workbench } from "./Workbench";

type Editing = NonNullable<Status["editing"]>;

export function Write(): VNode {
  const [{ status }, { parts }] = [useStore(server), useStore(route)];
  const key = parts[1]?.includes(".") ? parts[1] : undefined;
  if (!status!.editing) return <Off />;
  return (
    <div class={`split narrow ${key ? "chosen" : ""}`}>
      <FileList editing={status!.editing} current={key} revision={status!.revision} />
      {key ? <Opened name={key} /> : <Start editing={status!.editing} />}
    </div>
  );
}

function Opened({ name }: { name: string }): VNode {
  const loading = useLoad(name, () => ToolFile.open(name));
  // A first save changes the name, and the editor must stay as it is.
  const file = loading.data ?? (loading.error ? undefined : ToolFile.known(name));
  return file ? (
    <Workbench key={file.id} file={file} />
  ) : (
    <div class="page">
      <Loaded from={loading}>{() => null}</Loaded>
    </div>
  );
}

function FileList({ editing, current, revision }: { editing: Editing; current?: string; revision: number }): VNode {
  const listed = useLoad(
    "files",
    () => get<{ files: { file: string; live: boolean }[] }>("/files"),
    `${revision} ${useStore(changes)}`,
    3000,
  );
  const begun = editing.endings.map((ending) => `.${ending}`).filter((key) => key === current || hasUnsaved(key));
  const gone = unsavedFiles().filter((key) => listed.data?.files.every(({ file }) => file !== key));
  const [files, more] = useFirst(
    [...[...begun, ...gone].map((file) => ({ file, live: false })), ...(listed.data?.files ?? [])],
    200,
  );
  return (
    <nav class="side" aria-label="Files">
      <div class="side-head">
        <code class="quiet">{editing.folder || "."}/</code>
        <div class="row">
          {editing.endings.map((ending) => (
            <a class="button" href={href(["write", `.${ending}`])} aria-label={`New ${languageOf(ending).name} tool`}>
              + {languageOf(ending).name}
            </a>
          ))}
        </div>
      </div>
      <div class="side-list">
        <Loaded from={listed}>{() => !files.length && <p class="quiet">No files yet.</p>}</Loaded>
        <ul>
          {files.map(({ file, live }) => (
            <li key={file}>
              <a href={href(["write", file])} aria-current={file === current ? "page" : undefined}>
                <span class="row">
                  <code>{begun.includes(file) ? newFile(file) : file}</code>
                  {(begun.includes(file) || hasUnsaved(file)) && <Badge tone="warn">unsaved</Badge>}
                  {!live && !begun.includes(file) && (
                    <Badge tone="bad">{gone.includes(file) ? "deleted" : "not live"}</Badge>
                  )}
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

function Start({ editing }: { editing: Editing }): VNode {
  return (
    <Empty title="Write a tool">
      <p>
        Each file in <code>{editing.folder || "."}/</code> is a tool. Test it before you save, and it is live as soon as
        you do.
      </p>
      {editing.endings.map((ending) => (
        <a class="card choice" href={href(["write", `.${ending}`])}>
          <b>Start in {languageOf(ending).name}</b>
          <span class="quiet">{languageOf(ending).about}</span>
        </a>
      ))}
    </Empty>
  );
}

function Off(): VNode {
  return (
    <Empty title="Editing is off">
      <p>
        The command <code>console</code> turns it on when it listens on loopback, and <code>tools</code> in{" "}
        <code>toolwright.toml</code> names a folder.
      </p>
      <p>In a program of your own:</p>
      <Code text={'let editing = Editing::new("tools").with_language(Lava::new());\nconsole.with_editing(editing)'} />
    </Empty>
  );
}
