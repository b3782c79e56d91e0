import { parse } from "./json";
import { Store } from "./store";
import type { RunEvent } from "./types";

const TOKEN = `toolwright-token:${location.pathname}`;

export const UNREACHABLE = "The console's server cannot be reached. Is it still running?";

export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly line: number | null = null,
  ) {
    super(message);
  }
}

/** `isRefused` tells a token that was turned down from none at all. */
export const access = new Store({ token: localStorage.getItem(TOKEN), isRefused: false });

export function setToken(token: string): void {
  localStorage.setItem(TOKEN, token);
  access.set({ token, isRefused: false });
}

// A tab that lacks a token takes the one that another tab is given.
addEventListener("storage", ({ key, newValue: token }) => {
  if (key === TOKEN && token && !access.value.token) access.set({ token, isRefused: false });
});

/** A path whose values are escaped: path`/tools/${name}`. */
export const path = (parts: TemplateStringsArray, ...values: string[]): string =>
  String.raw(parts, ...values.map(encodeURIComponent));

export async function request(method: string, route: string, body?: object): Promise<Response> {
  const token = access.value.token;
  const headers = {
    authorization: `Bearer ${token?.replace(/[^ -~]/g, "") ?? ""}`,
    "content-type": "application/json",
  };
  const payload = body instanceof Blob ? body : body && JSON.stringify(body);
  const response = await fetch(`api/v1${route}`, { method, headers, body: payload }).catch(() => {
    throw new Refusal(0, UNREACHABLE);
  });
  if (response.ok) return response;
  if (response.status === 401 && token === access.value.token) {
    if (localStorage.getItem(TOKEN) === token) localStorage.removeItem(TOKEN);
    const newer = localStorage.getItem(TOKEN);
    access.set({ token: newer, isRefused: !newer });
  }
  if (response.status === 401 && access.value.token) return request(method, route, body);
  const said = await response.json().catch(() => ({ error: `The server answered with status ${response.status}.` }));
  throw new Refusal(response.status, said.error, said.line);
}

/** A body that is JSON text already. */
export const written = (text: string): Blob => new Blob([text]);

export const json = async <T>(method: string, route: string, body?: object): Promise<T> =>
  (await request(method, route, body)).json();

export const get = <T>(route: string): Promise<T> => json<T>("GET", route);

export async function readEvents(response: Response, hear: (event: RunEvent) => void): Promise<void> {
  const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
  const broken = () => Promise.reject(new Refusal(0, "The connection to the console's server broke off."));
  for (let rest = "", piece; !(piece = await reader.read().catch(broken)).done;) {
    const lines = piece.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop()!;
    lines.forEach((line) => hear(parse(line) as unknown as RunEvent));
  }
}
