// What every screen shares: the server's status, the tools, and this tab's session.

import { access, get, json, path, Refusal, request, UNREACHABLE } from "./api";
import { size } from "./format";
import { messageOf, Store } from "./store";
import type { Artifact, Session, Status, Tool } from "./types";

const SESSION = `toolwright-session:${location.pathname}`;

export const server = new Store<{ status?: Status; tools: Tool[]; token?: string | null; error?: string }>({
  tools: [],
});
export const session = new Store<Session | undefined>(undefined);
/** Something that failed with no place of its own to say so. */
export const notice = new Store("");

/** That the server is away is said only until it is back. */
export function report(error: unknown): void {
  const message = messageOf(error);
  if (message === UNREACHABLE) server.update({ error: message });
  else notice.set(message);
}

export async function refreshServer(): Promise<void> {
  try {
    const status = await get<Status>("/status");
    // With another token it is another start of the console, whose revisions count anew.
    const [{ token }, known] = [access.value, server.value];
    if (!known.error && token === known.token && status.revision === known.status?.revision) {
      if (String(status.problems) !== String(known.status.problems)) server.update({ status });
      return;
    }
    const [{ tools }] = await Promise.all([get<{ tools: Tool[] }>("/tools"), refreshSession()]);
    server.set({ status, tools, token });
  } catch (error) {
    server.update({ error: messageOf(error) });
  }
}

let starting: Promise<string> | undefined;

/** Requests that find the session gone at the same time get the same new one. */
function startSession(): Promise<string> {
  starting ??= json<Session>("POST", "/sessions")
    .then((opened) => {
      sessionStorage.setItem(SESSION, opened.id);
      session.set(opened);
      return opened.id;
    })
    .finally(() => (starting = undefined));
  return starting;
}

// A duplicated tab starts with a copy of the storage. It asks whether another tab has its session, and if so starts its own.
const tabs = new BroadcastChannel(SESSION);
const inherited = sessionStorage.getItem(SESSION);
tabs.onmessage = ({ data }: MessageEvent<{ wanted?: string; taken?: string; by: number }>) => {
  const own = sessionStorage.getItem(SESSION);
  if (data.wanted === own) tabs.postMessage({ taken: own, by: performance.timeOrigin });
  if (data.taken === own && data.by < performance.timeOrigin) startSession().catch(report);
};
if (inherited) tabs.postMessage({ wanted: inherited, by: performance.timeOrigin });

/** A request within the session, which is started anew if the server has forgotten it. */
export async function inSession(method: string, route: string, body?: object): Promise<Response> {
  const send = (id: string) => request(method, path`/sessions/${id}` + route, body);
  const id = sessionStorage.getItem(SESSION);
  try {
    if (id) return await send(id);
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 410)) throw error;
  }
  return send(await startSession());
}

export async function refreshSession(): Promise<void> {
  const found: Session = await (await inSession("GET", "")).json();
  const isNews = JSON.stringify(found) !== JSON.stringify(session.value);
  if (isNews && found.id === sessionStorage.getItem(SESSION)) session.set(found);
}

export async function upload(file: File): Promise<Artifact> {
  const most = server.value.status!.most_upload_bytes;
  if (file.size > most)
    throw new Error(`${file.name} has ${size(file.size)}, which is over the limit of ${size(most)}.`);
  const artifact: Artifact = await (await inSession("POST", path`/artifacts?name=${file.name}`, file)).json();
  await refreshSession();
  return artifact;
}

export async function deleteArtifact({ id }: Artifact): Promise<void> {
  await request("DELETE", path`/artifacts/${id}`).catch((error) => error.status === 404 || Promise.reject(error));
  await refreshSession();
}
