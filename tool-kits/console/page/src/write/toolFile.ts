// A file that is being written. Unsaved code is kept in the tab's storage, so that loading the page again loses none.

import { get, json, path, Refusal, request } from "../api";
import { Bench, type Draft } from "../call/bench";
import type { Memory } from "../editor/editor";
import { forget } from "../kept";
import { refreshServer } from "../state";
import { messageOf, Store } from "../store";
import type { Checked, Mistake } from "../types";
import { languageOf } from "./languages";

const IDLE_MS = 600;
const NEW_NAME = "new_tool";

export interface Stored {
  code: string;
  version: string;
}

interface Text {
  name: string;
  code: string;
  /** The file as it was when editing began. A new one has none. */
  base?: Stored & { name: string };
}

interface State extends Text {
  isChecking: boolean;
  checked?: Checked;
  /** The latest that had a tool, so that the form stays while the code is half typed. */
  sound?: Checked;
  isSaving: boolean;
  saved?: "live" | "disabled" | "reloaded";
  refusal?: Mistake;
  /** What is in the file now, if it has changed under unsaved code. Null if it is gone. */
  conflict?: Stored | null;
}

const storageKey = (key: string): string => `toolwright-draft:${location.pathname}:${key}`;
const opened = new Map<string, ToolFile>();
/** Changes whenever a file or its unsaved state does. */
export const changes = new Store(0);

export const hasUnsaved = (key: string): boolean => sessionStorage.getItem(storageKey(key)) !== null;

/** The saved files that have unsaved code in this tab. They may have been deleted since. */
export const unsavedFiles = (): string[] =>
  Object.keys(sessionStorage)
    .filter((key) => key.startsWith(storageKey("")))
    .map((key) => key.slice(storageKey("").length))
    .filter((key) => !key.startsWith("."));

/** What a new tool's file would be called. */
export const newFile = (key: string): string =>
  (JSON.parse(sessionStorage.getItem(storageKey(key)) ?? "{}").name ?? NEW_NAME) + key;

addEventListener("beforeunload", (event) => {
  if ([...opened.values()].some((file) => hasUnsaved(file.key))) event.preventDefault();
});

async function read(file: string): Promise<Stored | null> {
  return get<Stored>(path`/files/${file}`).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
}

export class ToolFile extends Store<State> {
  /** The arguments for Test, which stay with the code when it is renamed. */
  readonly bench: Bench;
  readonly memory: Memory = {};
  /** It stays the same when the file is saved under another name. */
  readonly id = Math.random();
  private timer?: number;
  /** The version on disk whose conflict the person has put aside. */
  private dismissed?: string | null;

  /** The key is the file's name, or just `.ENDING` for a new one. */
  constructor(
    public key: string,
    text: Text,
  ) {
    super({ ...text, isChecking: false, isSaving: false });
    this.bench = new Bench(`file:${key}`);
  }

  static known(key: string): ToolFile | undefined {
    return opened.get(key);
  }

  static async open(key: string): Promise<ToolFile> {
    const [name, ending] = key.split(".");
    const kept = sessionStorage.getItem(storageKey(key));
    let text: Text = kept ? JSON.parse(kept) : { name: NEW_NAME, code: languageOf(ending).starter };
    if (name && !kept) {
      const stored = await get<Stored>(path`/files/${key}`);
      text = { name, code: stored.code, base: { ...stored, name } };
    }
    const file = opened.get(key) ?? new ToolFile(key, text);
    opened.set(key, file);
    if (!hasUnsaved(key)) file.update(text);
    void file.check();
    return file;
  }

  get ending(): string {
    return this.key.split(".")[1];
  }

  get file(): string {
    return `${this.value.name}.${this.ending}`;
  }

  get draft(): Draft {
    const { name, code, base } = this.value;
    return { file: this.file, code, was: base && base.name !== name ? `${base.name}.${this.ending}` : undefined };
  }

  get isChanged(): boolean {
    const { name, code, base } = this.value;
    return base ? name !== base.name || code !== base.code : true;
  }

  edit(change: Partial<Text>): void {
    const { name, code, base } = { ...this.value, ...change };
    if (name === this.value.name && code === this.value.code && base === this.value.base) return;
    const isRenamed = name !== this.value.name;
    this.update({ name, code, base, saved: undefined, refusal: undefined, ...(isRenamed && { conflict: undefined }) });
    this.keep();
    if (isRenamed && !base) changes.set(changes.value + 1);
    clearTimeout(this.timer);
    this.timer = window.setTimeout(() => this.check(), IDLE_MS);
  }

  /** One at a time, since each may start a sandbox. */
  private async check(): Promise<void> {
    if (this.value.isChecking) return;
    const [file, { code }] = [this.file, this.value];
    this.update({ isChecking: true });
    const checked = await json<Checked>("POST", "/drafts", this.draft).catch((error): Checked => ({
      tool: null,
      mistake: { message: messageOf(error), line: null },
      warnings: [],
    }));
    this.update({ isChecking: false, checked, sound: checked.tool ? checked : this.value.sound });
    if (file !== this.file || code !== this.value.code) await this.check();
  }

  /** Takes a change that was made on disk or, if there is unsaved code, shows it as a conflict. */
  async follow(): Promise<void> {
    const { base } = this.value;
    if (!base) return;
    const stored = await read(`${base.name}.${this.ending}`);
    if (this.value.isSaving || this.value.base !== base) return;
    const version = stored?.version ?? null;
    const { conflict } = this.value;
    if (version === base.version) {
      if (conflict !== undefined) this.update({ conflict: undefined });
    } else if (stored && !this.isChanged) {
      this.adopt(stored);
      this.update({ saved: "reloaded" });
    } else if (version !== this.dismissed && (conflict === undefined || version !== (conflict?.version ?? null))) {
      this.update({ conflict: stored });
    }
  }

  dismissConflict(): void {
    this.dismissed = this.value.conflict?.version ?? null;
    this.update({ conflict: undefined });
  }

  /** Drops the unsaved code for the file as it is now. */
  async revert(): Promise<void> {
    const base = this.value.base!;
    this.edit({ name: base.name, code: base.code });
    await this.follow();
  }

  /** Saves the unsaved code under a name that no file has, and leaves the file as it is. */
  async saveCopy(): Promise<boolean> {
    const { name } = this.value.base!;
    let copy = `${name}_mine`;
    for (let number = 2; await read(`${copy}.${this.ending}`); number++) copy = `${name}_mine_${number}`;
    this.edit({ name: copy });
    const isSaved = await this.save(undefined, true);
    const { refusal } = this.value;
    if (!isSaved) {
      this.edit({ name });
      this.update({ refusal });
    }
    return isSaved;
  }

  /** Over the version that editing began from, unless the person has seen another and chosen to replace it. */
  async save(over?: Stored | null, keepsOld = false): Promise<boolean> {
    const [file, { name, code, base, isSaving }] = [this.file, this.value];
    if (isSaving) return false;
    const version = (over === undefined && base?.name === name ? base.version : over?.version) ?? null;
    this.update({ isSaving: true, refusal: undefined, conflict: undefined });
    try {
      const saved = await json<{ version: string; live: boolean }>("PUT", path`/files/${file}`, {
        code,
        version,
        was: this.draft.was,
        renames: !keepsOld,
      });
      this.update({ base: { name, code, version: saved.version }, saved: saved.live ? "live" : "disabled" });
      this.moveTo(file);
      if (base && base.name !== name && !keepsOld)
        await this.remove(base).catch((error) =>
          this.refuse(`It is saved, and the old file is still there: ${messageOf(error)}`),
        );
      await refreshServer();
      return true;
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 409))
        this.refuse(`Nothing was saved: ${messageOf(error)}`, error instanceof Refusal ? error.line : null);
      else if (base?.name !== name)
        this.refuse(`Nothing was saved: there is a file \`${file}\` already. Choose another name.`);
      else
        await read(file).then(
          (conflict) => this.update({ conflict }),
          (cause) => this.refuse(`Nothing was saved: ${messageOf(cause)}`),
        );
      return false;
    } finally {
      this.update({ isSaving: false });
    }
  }

  /** Drops the unsaved code for what is in the file. */
  adopt(stored: Stored): void {
    const { name } = this.value.base!;
    this.edit({ name, code: stored.code, base: { ...stored, name } });
    this.update({ conflict: undefined });
    this.moveTo(this.file);
  }

  /** Deletes the file, if there is one, and any unsaved code. */
  async delete(): Promise<void> {
    if (this.value.base && (await read(this.key))) await this.remove(this.value.base);
    this.discard();
    await refreshServer();
  }

  discard(): void {
    sessionStorage.removeItem(storageKey(this.key));
    forget(this.bench.name);
    opened.delete(this.key);
    changes.set(changes.value + 1);
  }

  private remove({ name, version }: Stored & { name: string }): Promise<unknown> {
    return request("DELETE", path`/files/${name}.${this.ending}?version=${version}`);
  }

  private refuse(message: string, line: number | null = null): void {
    this.update({ refusal: { message, line } });
  }

  private moveTo(key: string): void {
    if (key !== this.key) this.discard();
    this.key = key;
    this.bench.name = `file:${key}`;
    opened.set(key, this);
    changes.set(changes.value + 1);
    this.keep();
  }

  private keep(): void {
    const [{ name, code, base }, had] = [this.value, hasUnsaved(this.key)];
    if (this.isChanged) sessionStorage.setItem(storageKey(this.key), JSON.stringify({ name, code, base }));
    else sessionStorage.removeItem(storageKey(this.key));
    if (had !== this.isChanged) changes.set(changes.value + 1);
  }
}
