import type { VNode } from "preact";
import { get } from "../api";
import { counted } from "../format";
import { href } from "../route";
import { server } from "../state";
import { useLoad, useStore } from "../store";
import type { Finding } from "../types";
import { Empty, Loaded, Note } from "../ui";
import { FindingList } from "./Declarations";
import { Feeds } from "./Feeds";

export function Overview(): VNode {
  const { tools, status } = useStore(server);
  const review = useLoad("findings", () => get<{ findings: Finding[]; total: number }>("/findings"), status!.revision);
  if (!tools.length) {
    return (
      <Empty title="There are no tools yet">
        <p>
          Put <code>#[tool]</code> on a function of your program, or name tables, documents or metrics in{" "}
          <code>toolwright.toml</code>.
        </p>
        {status!.editing && (
          <a class="button primary" href={href(["write"])}>
            Write a tool here
          </a>
        )}
      </Empty>
    );
  }
  return (
    <div class="page stack">
      <header>
        <h1>{counted(tools.length, "tool")}</h1>
        <p class="quiet">Choose one to try it, and to see what a model is told about it.</p>
      </header>
      <section class="stack">
        <h2>Which tools feed which</h2>
        <Feeds tools={tools} />
      </section>
      <section class="stack">
        <h2>
          What <code>check</code> finds
        </h2>
        <Loaded from={review}>
          {({ findings, total }) => (
            <>
              {total ? (
                <FindingList findings={findings} namesTools />
              ) : (
                <Note tone="good">Every provider can take these tools, and all are described.</Note>
              )}
              {total > findings.length && (
                <p class="quiet">
                  The command <code>check</code> lists all {total}.
                </p>
              )}
            </>
          )}
        </Loaded>
      </section>
      <footer class="quiet">
        Toolwright {status!.version} · <a href="licenses.txt">Licences</a>
      </footer>
    </div>
  );
}
