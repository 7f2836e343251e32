import { mkdirSync } from "node:fs";
import { basename } from "node:path";
import { Failure, messageOf, quote, UsageError } from "../base/errors.ts";
import { realPath } from "../base/paths.ts";
import type { Config } from "../config/schema.ts";
import { removeFolder } from "../sandbox/remove_tree.ts";
import { type Copy, filesIn, leftCopy, makeCopy, removeCopy } from "../workspace/copy.ts";
import { adoptAbandoned, keepFolder, newFolder, savePatch } from "../workspace/folders.ts";
import { type Changes, changesIn } from "../workspace/patch.ts";
import { type Snapshot, takeSnapshot } from "../workspace/snapshot.ts";
import type { Context } from "./context.ts";
import { type Envelope, firstLine, withFailure } from "./envelope.ts";
import { reachInCopy } from "./plan/copy.ts";
import type { Plan } from "./plan/plan.ts";

export interface Work {
  /** Tells the user which task a killed run's changes are from. */
  label: string;
  /** Given the plan as it holds in the copy. Never rejects. */
  run(plan: Plan): Promise<Envelope>;
  /** Puts the patch somewhere lasting; without it, it goes to a file. The copy is removed only if this returns. */
  save?(envelope: Envelope): void;
}

/** Runs tasks in private copies. All copies of one checkout start from one snapshot of it. */
export class Copies {
  readonly #config: Config;
  readonly #leftOut: string[];
  readonly #onNotice: (message: string) => void;
  readonly #redact: (text: string) => string;
  readonly #snapshots = new Map<string, Promise<Snapshot>>();
  readonly #snapshotFolders: string[] = [];
  #recovered?: Promise<void>;

  /** No copy gets the files in `leftOut`. */
  constructor({ config, secrets }: Context, onNotice: (message: string) => void, leftOut: string[] = []) {
    this.#config = config;
    this.#onNotice = (message) => onNotice(secrets.redactor.text(message));
    // A pattern would also match code, and make the patch useless.
    this.#redact = (text) => secrets.redactor.byValue.text(text);
    this.#leftOut = [config.file, config.file_state_dir, config.file_cache_dir, ...leftOut].map(realPath);
  }

  /** Saves the changes in the copies that killed runs left, and removes those copies. */
  recover(): Promise<void> {
    return this.#recovered ??= (async () => {
      for (const folder of adoptAbandoned(this.#config)) await this.#recoverOne(folder);
    })();
  }

  /** Takes the snapshot that the plan needs, unless it is taken. Throws a `UsageError`. */
  async prepare({ checkout, denyPaths }: Plan): Promise<Snapshot> {
    await this.recover();
    const hidden = [...this.#leftOut, ...denyPaths];
    return this.#snapshots.getOrInsertComputed(JSON.stringify([checkout, hidden]), () => {
      this.#snapshotFolders.push(newFolder(this.#config));
      return takeSnapshot(checkout!, hidden, this.#snapshotFolders.at(-1)!);
    }).catch((cause) => Promise.reject(new UsageError(cannotCopy(checkout, cause), { cause })));
  }

  /** Resolves to the envelope with the patch in it, however the task ends. */
  async work(plan: Plan, { label, run, save }: Work): Promise<Envelope> {
    const [snapshot, checkout] = [await this.prepare(plan), plan.checkout!];
    const folder = newFolder(this.#config);
    const copy = await makeCopy(snapshot, folder, { label, checkout, sandbox: plan.sandbox }).catch(async (cause) => {
      await removeFolder(folder);
      throw new Failure("start_failed", cannotCopy(checkout, cause), { cause });
    });
    const moved = { ...plan, ...reachInCopy(plan, plan.asked, copy) };
    mkdirSync(moved.cwd, { recursive: true });
    const patched = await this.#withPatch(await run(moved), copy);
    save?.(patched);
    const envelope = save ? patched : this.#withPatchFile(patched, copy);
    if (!envelope.worktree!.kept) await this.#remove(copy);
    return envelope;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.#snapshotFolders.map(removeFolder));
  }

  async #withPatch(envelope: Envelope, copy: Copy): Promise<Envelope> {
    // With no sandbox named, no agent started. There may be no sandbox to run git in, either.
    const changes = envelope.sandbox ? await this.#changesIn(copy) : NO_CHANGES;
    const { patch, isRedacted, missing, ...counts } = changes;
    const kept = isRedacted || missing.length > 0 ? this.#keep(copy.folder) : "";
    const result = { ...envelope, patch, worktree: { head: copy.record.head, ...counts, kept } };
    if (isRedacted) this.#onNotice(`A secret was redacted from the patch. The copy is kept in ${kept}`);
    if (missing.length === 0) return result;
    const message = `The patch lacks ${missing.join(", and ")}. The copy is kept in ${kept}`;
    return withFailure(result, new Failure("patch_incomplete", message));
  }

  /** What is printed may be lost in a pipe. If no file can be written, the answer is still given, and the copy stays. */
  #withPatchFile(envelope: Envelope, copy: Copy): Envelope {
    const { task_id, patch } = envelope;
    const worktree = envelope.worktree!;
    try {
      worktree.patch_file = patch ? savePatch(this.#config, task_id, patch) : "";
      return envelope;
    } catch (cause) {
      Object.assign(worktree, { patch_file: "", kept: worktree.kept || this.#keep(copy.folder) });
      return withFailure(
        envelope,
        new Error(`Cannot save the patch: ${messageOf(cause)}. The copy is kept in ${worktree.kept}`),
      );
    }
  }

  #changesIn(copy: Copy): Promise<Changes> {
    return changesIn(copy, this.#config, this.#redact).catch((error) => ({
      ...NO_CHANGES,
      missing: [`every change (${this.#redact(firstLine(messageOf(error)))})`],
    }));
  }

  async #recoverOne(folder: string): Promise<void> {
    let copy: Copy | undefined;
    try {
      copy = leftCopy(folder);
    } catch (error) {
      return this.#onNotice(`Cannot read a copy that a run left: ${messageOf(error)}. It is in ${this.#keep(folder)}`);
    }
    if (!copy) return removeFolder(folder);
    const { patch, isRedacted, missing } = await this.#changesIn(copy);
    const what = `${quote(copy.record.label)} in ${copy.record.checkout}`;
    if (patch) {
      const file = savePatch(this.#config, `recovered_${basename(folder)}`, patch);
      this.#onNotice(`A killed run left changes for ${what}. They are saved in ${file}`);
    }
    if (!isRedacted && missing.length === 0) return this.#remove(copy);
    this.#onNotice(`A killed run left changes for ${what} that no patch holds. The copy is in ${this.#keep(folder)}`);
  }

  #keep(folder: string): string {
    try {
      return filesIn(keepFolder(this.#config, folder));
    } catch {
      // Even a new name takes room. Under its old one, the next run saves what is in it.
      return filesIn(folder);
    }
  }

  #remove(copy: Copy): Promise<void> {
    return removeCopy(copy).catch((error) => this.#onNotice(`Cannot remove ${copy.folder}: ${messageOf(error)}`));
  }
}

const cannotCopy = (checkout: unknown, cause: unknown): string =>
  `Cannot copy the checkout ${quote(checkout)}: ${messageOf(cause)}`;

const NO_CHANGES: Changes = { patch: "", files: 0, added: 0, removed: 0, isRedacted: false, missing: [] };
