import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { access, setToken } from "../api";
import { Note } from "../ui";

export function TokenGate(): VNode {
  const [text, setText] = useState("");
  const submit = (event: Event) => {
    event.preventDefault();
    setToken(text.trim().split("#token=").at(-1)!);
  };
  return (
    <main>
      <form class="empty" onSubmit={submit}>
        <h1>This console needs its token</h1>
        {access.value.isRefused && (
          <Note tone="bad">That token is not this console's. A new one is made at each start.</Note>
        )}
        <p>Open the link that was printed when the console started, or paste it here.</p>
        <p class="quiet">
          Unsaved code and what you have typed are kept in this tab, so leave it open. It also carries on if a link to
          this address is opened in another tab.
        </p>
        <div class="row">
          <input
            class="grow"
            type="password"
            aria-label="Link or token"
            autoComplete="off"
            autoFocus
            required
            value={text}
            onInput={(event) => setText(event.currentTarget.value)}
          />
          <button class="primary">Open</button>
        </div>
      </form>
    </main>
  );
}
