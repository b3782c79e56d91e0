// State that outlives a screen, so that looking elsewhere loses no typing and stops no call.

import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

export class Store<T> {
  private readonly listeners = new Set<() => void>();

  constructor(public value: T) {}

  set(value: T): void {
    this.value = value;
    this.listeners.forEach((listener) => listener());
  }

  update(change: Partial<T>): void {
    this.set({ ...this.value, ...change });
  }

  subscribe(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, redraw] = useState({});
  useLayoutEffect(() => store.subscribe(() => redraw({})), [store]);
  return store.value;
}

export interface Loading<T> {
  data?: T;
  error?: string;
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

const RETRY_MS = 1500;

/**
 * Loads again when `key` or `revision` changes, every `period` ms, and until the server can be reached.
 * Only a new key drops what was loaded.
 */
export function useLoad<T>(key: string, load: () => Promise<T>, revision: unknown = 0, period = 0): Loading<T> {
  const [state, setState] = useState<Loading<T> & { key?: string }>({});
  const latest = useRef(load);
  latest.current = load;
  useEffect(() => {
    let isWanted = true;
    let timer: number | undefined;
    let isAway = false;
    const look = async (isFirst: boolean): Promise<void> => {
      if (isFirst || !document.hidden) {
        isAway = false;
        const loaded = await latest.current().then(
          (data) => ({ data }),
          (error) => {
            isAway = error?.status === 0;
            return { error: messageOf(error) };
          },
        );
        if (isWanted) setState({ key, ...loaded });
      }
      if (isWanted && (period || isAway)) timer = window.setTimeout(look, period || RETRY_MS, false);
    };
    void look(true);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [key, revision, period]);
  return state.key === key ? state : {};
}
