import { hash } from 'node:crypto'
import { readdirSync, readFileSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { ifPresent, isSystemError } from '../../shared/base/errors/brine-error.ts'
import { unpack } from '../../shared/protocol/frames.ts'
import type { Answer, Manifest } from '../../shared/protocol/messages.ts'
import type { Commit } from '../../shared/system/files/git-pins.ts'
import { makePrivateDirectory, writePrivateFile } from '../../shared/system/files/private-files.ts'
import type { Channel } from '../link/channel.ts'

/** With `__env__`, each branch that was ever tried would leave one. */
const MAX_KEPT = 64

/** Keeps the last manifest of each environment, so that one which has not changed does not travel again. */
export class Manifests {
  constructor(
    private readonly channel: Channel,
    private readonly folder: string,
  ) {}

  async fetch(
    saltenv: string,
    { revision, digests }: Answer<'revision'>,
  ): Promise<{ readonly manifest: Manifest; readonly changed: boolean; readonly commits: readonly Commit[] }> {
    const path = join(this.folder, hash('sha256', saltenv))
    const kept = ifPresent(() => readFileSync(path))
    const known = kept && hash('sha256', kept)
    const isCurrent = digests.some(([name, digest]) => name === saltenv && digest === known)
    const { manifest, commits = [] }: Partial<Answer<'manifest'>> = isCurrent
      ? {}
      : await this.channel.request('manifest', { saltenv, revision, known })
    if (manifest !== undefined) await this.#keep(path, manifest)
    return {
      manifest: unpack(manifest ?? kept ?? new Uint8Array()) as Manifest,
      changed: manifest !== undefined,
      commits,
    }
  }

  /** The hash of each file in any kept manifest. One that is damaged names none; its next fetch replaces it. */
  hashesInUse(): Set<string> {
    const hashes = this.#paths().flatMap((path) => {
      try {
        return (unpack(readFileSync(path)) as Manifest).files.map(([, digest]) => digest)
      } catch {
        return []
      }
    })
    return new Set(hashes)
  }

  async #keep(path: string, manifest: Uint8Array): Promise<void> {
    try {
      await makePrivateDirectory(this.folder)
      await writePrivateFile(path, manifest)
    } catch (error) {
      // The run goes on, and so gets to make room.
      if (!isSystemError(error, 'ENOSPC', 'EDQUOT')) throw error
    }
    const kept = this.#paths().map((each) => ({ each, at: statSync(each, { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    for (const { each } of kept.sort((a, b) => b.at - a.at).slice(MAX_KEPT)) rmSync(each, { force: true })
  }

  #paths(): string[] {
    return (ifPresent(() => readdirSync(this.folder)) ?? []).map((name) => join(this.folder, name))
  }
}
