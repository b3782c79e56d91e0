// The place in the console is in the fragment, as in #/history/calls?tool=add, so that it can be linked to.

import { setToken } from "./api";
import { Store } from "./store";

export interface Route {
  parts: string[];
  query: URLSearchParams;
}

/** Where each screen was left. */
export const lastPlace = new Map<string, string>();

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function read(): Route {
  const token = /^#token=(.+)/.exec(location.hash);
  if (token) {
    setToken(decode(token[1]));
    history.replaceState(null, "", "#/tools");
  }
  const [place, query] = location.hash.slice(2).split("?");
  const parts = (place || "tools").split("/").map(decode);
  lastPlace.set(parts[0], location.hash || "#/tools");
  return { parts, query: new URLSearchParams(query) };
}

export const route = new Store(read());
addEventListener("hashchange", () => route.set(read()));

export function href(parts: string[], query: Record<string, string | null | undefined> = {}): string {
  const search = new URLSearchParams(Object.entries(query).filter((pair): pair is [string, string] => !!pair[1]));
  return `#/${parts.map(encodeURIComponent).join("/")}${search.size ? `?${search}` : ""}`;
}

export function go(place: string, replaces = false): void {
  history[replaces ? "replaceState" : "pushState"](null, "", place);
  route.set(read());
}

/** A `go` for the end of some work, which does nothing if the person has gone elsewhere by then. */
export function goLater(): typeof go {
  const from = location.hash;
  return (place, replaces) => void (location.hash === from && go(place, replaces));
}
