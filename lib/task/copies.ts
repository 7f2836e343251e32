import { basename } from "node:path";
import { Failure, messageOf, quote, UsageError } from "../base/errors.ts";
import { realPath } from "../base/paths.ts";
import { secretsOf } from "../broker/secrets.ts";
import type { Config } from "../config/schema.ts";
import { removeFolder } from "../sandbox/remove_tree.ts";
import { delegate } from "./conversation.ts";
import { buildEnvelope, type Envelope, firstLine } from "./envelope.ts";
import { type AgentProfile, resolveProfile } from "./profile.ts";
import type { AgentRequest, DelegateContext, DelegateRequest, TurnOptions } from "./request.ts";
import { type Copy, filesIn, leftCopy, makeCopy, removeCopy } from "../workspace/copy.ts";
import { adoptAbandoned, keepFolder, newFolder, savePatch } from "../workspace/folders.ts";
import { type Changes, changesIn } from "../workspace/patch.ts";
import { checkoutToCopy, movedToCopy } from "./copy_request.ts";
import { type Snapshot, takeSnapshot } from "../workspace/snapshot.ts";

/** The envelope of a task that may have run in a copy. */
export interface PatchEnvelope extends Envelope {
  patch?: string;
  worktree?: {
    /** The commit that was checked out. */
    head: string;
    files: number;
    added: number;
    removed: number;
    /** The copy, if it holds changes that the patch lacks. */
    kept: string;
    patch_file?: string;
  };
}

export interface WorktreeOptions extends TurnOptions {
  label: string;
  /** Puts the patch somewhere lasting. The copy is removed only if this returns. */
  save(envelope: PatchEnvelope): void;
}

/** Runs tasks in private copies. All copies of one checkout start from one snapshot of it. */
export class Worktrees {
  readonly #config: Config;
  readonly #leftOut: string[];
  readonly #onNotice: (message: string) => void;
  readonly #redact: (text: string) => string;
  readonly #snapshots = new Map<string, Promise<Snapshot>>();
  readonly #snapshotFolders: string[] = [];
  #recovered?: Promise<void>;

  /** No copy gets the files in `leftOut`. */
  constructor(config: Config, onNotice: (message: string) => void, leftOut: string[] = []) {
    this.#config = config;
    this.#onNotice = onNotice;
    const { redactor } = secretsOf(config);
    this.#redact = (text) => redactor.text(text);
    this.#leftOut = [config.file, config.file_state_dir, config.file_cache_dir, ...leftOut].map(realPath);
  }

  /** Saves the changes in the copies that killed runs left, and removes those copies. */
  recover(): Promise<void> {
    return this.#recovered ??= (async () => {
      for (const folder of adoptAbandoned(this.#config)) await this.#recoverOne(folder);
    })();
  }

  /** Takes the snapshot that the request needs, unless it is taken. Throws a `UsageError`. */
  async prepare(request: AgentRequest, profile: AgentProfile): Promise<{ checkout: string; snapshot: Snapshot }> {
    const checkout = checkoutToCopy(request, profile);
    await this.recover();
    const hidden = [...this.#leftOut, ...profile.denyPaths];
    const key = JSON.stringify([checkout, hidden]);
    if (!this.#snapshots.has(key)) {
      this.#snapshotFolders.push(newFolder(this.#config));
      this.#snapshots.set(key, takeSnapshot(checkout, hidden, this.#snapshotFolders.at(-1)!));
    }
    const snapshot = await this.#snapshots.get(key)!.catch((cause) => {
      throw new UsageError(`Cannot copy the checkout ${quote(checkout)}: ${messageOf(cause)}`, { cause });
    });
    return { checkout, snapshot };
  }

  /** As `delegate`, with the patch in the envelope however the task ends. */
  async delegate(request: DelegateRequest, context: DelegateContext, options: WorktreeOptions): Promise<PatchEnvelope> {
    const { label, save, signal, onEvent } = options;
    const profile = resolveProfile(this.#config, request);
    const { checkout, snapshot } = await this.prepare(request, profile);
    const folder = newFolder(this.#config);
    const copy = await makeCopy(snapshot, folder, { label, checkout, sandbox: profile.sandbox }).catch(
      async (cause) => {
        await removeFolder(folder);
        throw new Failure("start_failed", `Cannot copy the checkout ${quote(checkout)}: ${messageOf(cause)}`, {
          cause,
        });
      },
    );
    const moved = movedToCopy(request, this.#config, profile, copy);
    const plain = await delegate(moved.request, { ...context, config: moved.config }, {
      signal,
      onEvent: (event) => event.type === "end" ? undefined : onEvent?.(event),
    }).catch(async (error) => {
      await removeCopy(copy);
      throw error;
    });
    const envelope = await this.#withPatch(plain, copy);
    save(envelope);
    if (!envelope.worktree?.kept) await this.#remove(copy);
    onEvent?.({ type: "end", envelope });
    return envelope;
  }

  async close(): Promise<void> {
    await Promise.all(this.#snapshotFolders.map(removeFolder));
  }

  async #withPatch(envelope: Envelope, copy: Copy): Promise<PatchEnvelope> {
    // With no sandbox named, no agent started. There may be no sandbox to run git in, either.
    const changes = envelope.sandbox ? await this.#changesIn(copy) : NO_CHANGES;
    const { patch, isRedacted, missing, ...counts } = changes;
    const kept = isRedacted || missing.length > 0 ? this.#keep(copy.folder) : "";
    const result = { ...envelope, patch, worktree: { head: copy.record.head, ...counts, kept } };
    if (isRedacted) this.#onNotice(`A secret was redacted from the patch. The copy is kept in ${kept}`);
    if (missing.length === 0) return result;
    const message = `The patch lacks ${missing.join(", and ")}. The copy is kept in ${kept}`;
    if (envelope.status === "failed") return { ...result, error: `${envelope.error}\n${message}` };
    const { status, summary, error, error_code } = buildEnvelope({ failure: new Failure("patch_incomplete", message) });
    return { ...result, status, summary, error, error_code };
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
    return filesIn(keepFolder(this.#config, folder));
  }

  #remove(copy: Copy): Promise<void> {
    return removeCopy(copy).catch((error) => this.#onNotice(`Cannot remove ${copy.folder}: ${messageOf(error)}`));
  }
}

const NO_CHANGES: Changes = { patch: "", files: 0, added: 0, removed: 0, isRedacted: false, missing: [] };
