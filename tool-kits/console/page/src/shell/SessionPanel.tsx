import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { path, request } from "../api";
import { shortType, size } from "../format";
import { downloadArtifact } from "../result/files";
import { inSession, refreshSession, report, session, upload } from "../state";
import { useStore } from "../store";
import type { Artifact } from "../types";
import { Copy, FilePicker, useFirst } from "../ui";

/** The context values and the files that tools can use. */
export function SessionPanel(): VNode {
  const { context, artifacts } = useStore(session) ?? { context: [], artifacts: [] };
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
            <FileItem key={artifact.id} artifact={artifact} />
          ))}
        </ul>
        {more}
      </section>
    </aside>
  );
}

function FileItem({ artifact }: { artifact: Artifact }): VNode {
  const remove = () => {
    if (confirm(`Delete ${artifact.name}?`))
      request("DELETE", path`/artifacts/${artifact.id}`)
        .then(refreshSession)
        .catch(report);
  };
  return (
    <li>
      <button
        class="link name"
        title={`Download ${artifact.id}`}
        onClick={() => downloadArtifact(artifact).catch(report)}
      >
        {artifact.name}
      </button>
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
