// Typing that outlasts a reload, in the tab's storage. Before a reload loses any other, the browser asks.

const storageKey = (name: string): string => `toolwright-input:${location.pathname}:${name}`;
const atRisk = new Set<string>();

addEventListener("beforeunload", (event) => {
  if (atRisk.size) event.preventDefault();
});

export const recall = <T>(name: string): T | null => JSON.parse(sessionStorage.getItem(storageKey(name)) ?? "null");

export function forget(name: string): void {
  sessionStorage.removeItem(storageKey(name));
  atRisk.delete(name);
}

/** For what must not be stored, or cannot be. */
export function guard(name: string): void {
  forget(name);
  atRisk.add(name);
}

export function keep(name: string, value: object): void {
  try {
    sessionStorage.setItem(storageKey(name), JSON.stringify(value));
    atRisk.delete(name);
  } catch {
    guard(name);
  }
}
