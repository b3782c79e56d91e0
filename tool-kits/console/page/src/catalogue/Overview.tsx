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
  const problems = status!.problems.map((message): Finding => ({
    severity: "error",
    tool: null,
    dialect: null,
    message,
  }));
  const counts = (["tool", "prompt", "resource"] as const).map(
    (kind) => [kind, tools.filter((tool) => tool.kind === kind).length] as const,
  );
  if (!tools.length && !problems.length) {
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
        <h1>
          {counts
            .filter(([kind, count]) => count || kind === "tool")
            .map(([kind, count]) => counted(count, kind))
            .join(", ")}
        </h1>
        <p class="quiet">Choose one to try it, and to see what a model is told about it.</p>
      </header>

      <section class="stack">
        <h2>
          What <code>check</code> finds
        </h2>
        <Loaded from={review}>
          {({ findings, total }) => (
            <>
              {total || problems.length ? (
                <FindingList findings={[...problems, ...findings]} namesTools />
              ) : (
                <Note tone="good">Everything loads. Every provider can take these tools, and all are described.</Note>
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
      <section class="stack">
        <h2>Which tools feed which</h2>
        <Feeds tools={tools} />
      </section>
      <footer class="quiet">
        Toolwright {status!.version} · <a href="licenses.txt">Licences</a>
      </footer>
    </div>
  );
}
