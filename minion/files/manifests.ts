import { createHash } from 'node:crypto'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { ifPresent } from '../../shared/errors/brine-error.ts'
import { makePrivateDirectory, writePrivateFile } from '../../shared/files/private-files.ts'
import { unpack } from '../../shared/protocol/frames.ts'
import type { Manifest } from '../../shared/protocol/messages.ts'
import type { Channel } from '../link/channel.ts'

export interface FetchedManifest {
  readonly environments: readonly string[]
  readonly manifest: Manifest
  readonly changed: boolean
}

const sha256 = (data: string | Uint8Array): string => createHash('sha256').update(data).digest('hex')

/** Keeps the last manifest of each environment, so that one which has not changed does not travel again. */
export class Manifests {
  constructor(
    private readonly channel: Channel,
    private readonly folder: string,
  ) {}

  async fetch(saltenv: string): Promise<FetchedManifest> {
    const path = join(this.folder, sha256(saltenv))
    const kept = ifPresent(() => readFileSync(path))
    const { environments, manifest } = await this.channel.request('manifest', { saltenv, known: kept && sha256(kept) })
    if (manifest !== undefined) {
      await makePrivateDirectory(this.folder)
      await writePrivateFile(path, manifest)
    }
    return {
      environments,
      manifest: unpack(manifest ?? kept ?? new Uint8Array()) as Manifest,
      changed: manifest !== undefined,
    }
  }

  /** The hash of each file in any kept manifest. One that is damaged names none; its next fetch replaces it. */
  hashesInUse(): Set<string> {
    const hashes = readdirSync(this.folder).flatMap((name) => {
      try {
        return (unpack(readFileSync(join(this.folder, name))) as Manifest).files.map(([, hash]) => hash)
      } catch {
        return []
      }
    })
    return new Set(hashes)
  }
}
