// Bytes from tools and uploads never get an address of this origin with a type that a browser would run.

import { path, request } from "../api";
import type { Artifact } from "../types";

export const dataUrl = (mediaType: string, base64: string): string =>
  `data:${/^[\w.+-]+\/[\w.+-]+/.exec(mediaType)?.[0] ?? ""};base64,${base64}`;

export const fromBase64 = (base64: string): Uint8Array<ArrayBuffer> =>
  Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));

export function download(name: string, bytes: BlobPart): void {
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

const bytesOf = async (artifact: Artifact): Promise<Blob> =>
  (await request("GET", path`/artifacts/${artifact.id}`)).blob();

export const downloadArtifact = async (artifact: Artifact): Promise<void> =>
  download(artifact.name, await bytesOf(artifact));

export async function pictureOf(artifact: Artifact): Promise<string> {
  const reader = new FileReader();
  reader.readAsDataURL(await bytesOf(artifact));
  await new Promise((done) => (reader.onloadend = done));
  return dataUrl(artifact.media_type, String(reader.result).split(",")[1]);
}
