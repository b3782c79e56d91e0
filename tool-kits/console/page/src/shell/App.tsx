import type { ComponentChildren, VNode } from "preact";
import { useEffect, useErrorBoundary, useLayoutEffect, useState } from "preact/hooks";
import { access } from "../api";
import { Catalogue } from "../catalogue/Catalogue";
import { Chat } from "../chat/Chat";
import { History } from "../history/History";
import { href, lastPlace, route } from "../route";
import { notice, refreshServer, server } from "../state";
import { messageOf, useLoad, useStore } from "../store";
import { Empty, Note, Tabs, Ticked } from "../ui";
import { Write } from "../write/Write";
import { TokenGate } from "./TokenGate";

const SCREENS = { Tools: Catalogue, Chat, Write, History };
const THEMES = ["auto", "light", "dark"];

export function App(): VNode {
  const { token } = useStore(access);
  const theme = useTheme();
  return token ? <Console key={token} theme={theme} /> : <TokenGate />;
}

function Console({ theme }: { theme: VNode }): VNode {
  const [{ status, error }, { parts }, failure] = [useStore(server), useStore(route), useStore(notice)];
  const [name, Screen] = Object.entries(SCREENS).find(([name]) => name.toLowerCase() === parts[0]) ?? [
    "Tools",
    Catalogue,
  ];
  useLoad("server", refreshServer, 0, 1500);
  useEffect(() => {
    document.title = [parts[1], name, "Toolwright"].filter(Boolean).join(" · ");
  }, [name, parts[1]]);
  useLayoutEffect(() => notice.set(""), [parts.join("/")]);
  const place = (title: string) =>
    (title !== name && lastPlace.get(title.toLowerCase())) || href([title.toLowerCase()]);
  return (
    <>
      <header class="top">
        <span class="brand">Toolwright</span>
        <Tabs label="Screens" tabs={Object.keys(SCREENS).map((title) => [title, place(title), title === name])} />
        <span class="caller quiet">
          {status && (
            <>
              as <b>{status.caller}</b>
            </>
          )}
        </span>
        {theme}
      </header>
      {(error || failure) && (
        <div class="banner" role="alert">
          <span>
            <Ticked text={error ?? failure} />
          </span>
          {!error && <button onClick={() => notice.set("")}>Dismiss</button>}
        </div>
      )}
      <main>
        <Guard>{status && <Screen />}</Guard>
      </main>
    </>
  );
}

/** A screen that cannot be drawn leaves the others usable. */
function Guard({ children }: { children: ComponentChildren }): VNode {
  const [error, reset] = useErrorBoundary();
  useEffect(() => (error ? route.subscribe(reset) : undefined), [error]);
  if (!error) return <>{children}</>;
  return (
    <Empty title="This screen cannot be shown">
      <Note tone="bad">{messageOf(error)}</Note>
    </Empty>
  );
}

function useTheme(): VNode {
  const [theme, setTheme] = useState(localStorage.getItem("toolwright-theme") ?? "auto");
  useEffect(() => {
    document.documentElement.dataset.theme = theme;
    localStorage.setItem("toolwright-theme", theme);
  }, [theme]);
  return (
    <select aria-label="Theme" value={theme} onChange={(event) => setTheme(event.currentTarget.value)}>
      {THEMES.map((name) => (
        <option value={name}>{name[0].toUpperCase() + name.slice(1)}</option>
      ))}
    </select>
  );
}
