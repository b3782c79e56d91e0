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
    if (!known.error && token === known.token && status.revision === known.status?.revision) return;
    const [{ tools }] = await Promise.all([get<{ tools: Tool[] }>("/tools"), refreshSession()]);
    server.set({ status, tools, token });
  } catch (error) {
    server.update({ error: messageOf(error) });
  }
}

export async function startSession(): Promise<string> {
  const opened = await json<Session>("POST", "/sessions");
  sessionStorage.setItem(SESSION, opened.id);
  session.set(opened);
  return opened.id;
}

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
  session.set(await (await inSession("GET", "")).json());
}

export async function upload(file: File): Promise<Artifact> {
  const most = server.value.status!.most_upload_bytes;
  if (file.size > most)
    throw new Error(`${file.name} has ${size(file.size)}, which is over the limit of ${size(most)}.`);
  const artifact: Artifact = await (await inSession("POST", path`/artifacts?name=${file.name}`, file)).json();
  await refreshSession();
  return artifact;
}
