import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { path } from "../api";
import { moment, shortType, size } from "../format";
import { downloadArtifact } from "../result/files";
import { deleteArtifact, inSession, refreshSession, report, session, upload } from "../state";
import { useLoad, useStore } from "../store";
import type { Artifact } from "../types";
import { Badge, Copy, FilePicker, Ticked, useFirst } from "../ui";

/** The context values and the files that tools can use. */
export function SessionPanel(): VNode {
  const { context, artifacts } = useStore(session) ?? { context: [], artifacts: [] };
  // Other tabs, and calls from elsewhere, change the files too.
  useLoad("session", refreshSession, 0, 2000);
  const [shown, more] = useFirst(artifacts, 10);
  const [isUploading, setUploading] = useState(false);
  const forget = (key: string) =>
    inSession("DELETE", path`/context/${key}`)
      .then(refreshSession)
      .catch(report);
  const take = async (files: File[]) => {
    setUploading(true);
    for (const file of files) await upload(file).catch(report);
    setUploading(false);
  };
  return (
    <aside class="session" aria-label="Session">
      <section>
        <h2>Context</h2>
        {!context.length && <p class="quiet">Values that tools provide to each other appear here.</p>}
        <ul class="items">
          {context.map((key) => (
            <li key={key.name}>
              <code>{key.name}</code>
              <span class="row quiet">
                <span class="grow" title={key.type_name}>
                  {shortType(key.type_name)}
                </span>
                <button class="link" aria-label={`Drop ${key.name}`} onClick={() => forget(key.name)}>
                  Drop
                </button>
              </span>
            </li>
          ))}
        </ul>
      </section>
      <section>
        <div class="row">
          <h2 class="grow">Files</h2>
          <FilePicker label={isUploading ? "Uploading…" : "Upload"} onFiles={take} />
        </div>
        {!artifacts.length && <p class="quiet">Uploads, and files that tools save. A tool takes one by its id.</p>}
        <ul class="items">
          {shown.map((artifact) => (
            <FileItem
              key={artifact.id}
              artifact={artifact}
              namesakes={artifacts.filter(({ name }) => name === artifact.name)}
            />
          ))}
        </ul>
        {more}
      </section>
    </aside>
  );
}

/** `namesakes` are all the files of its name, newest first. */
function FileItem({ artifact, namesakes }: { artifact: Artifact; namesakes: Artifact[] }): VNode {
  const remove = () => confirm(`Delete ${artifact.name}?`) && deleteArtifact(artifact).catch(report);
  return (
    <li>
      <button
        class="link name"
        title={`Download ${artifact.id}`}
        onClick={() => downloadArtifact(artifact).catch(report)}
      >
        {artifact.name}{" "}
      </button>
      {artifact.problem && (
        <p class="fault">
          Lookups cannot read it: <Ticked text={artifact.problem} />
        </p>
      )}
      {namesakes.length > 1 && (
        <p class="quiet">
          {moment(artifact.created_at)}{" "}
          {namesakes[0] === artifact ? (
            <Badge>newest: lookups use it</Badge>
          ) : (
            <Badge tone="warn">replaced in lookups</Badge>
          )}
        </p>
      )}
      <span class="row quiet">
        <span class="grow">{size(artifact.size)}</span>
        <Copy text={artifact.id} label="Copy id" />
        <button class="link" aria-label={`Delete ${artifact.name}`} onClick={remove}>
          Delete
        </button>
      </span>
    </li>
  );
}
