import { LRUCache } from 'lru-cache'
import { remember } from '../../../shared/base/collections/remember.ts'
import type { Tops } from '../../../shared/protocol/messages.ts'
import type { FileEntry } from '../../../shared/system/files/file-source.ts'
import type { GitPins } from '../../../shared/system/files/git-pins.ts'
import { type Mount, stateMounts } from '../../../shared/system/git/environments.ts'
import { entryOf, keyOf, lookUp, requireNoGap } from '../../../shared/system/git/git-tree.ts'
import type { BlobLocation } from './git-listing.ts'

type Top = FileEntry & BlobLocation

const MAX_KEPT = 20_000

/**
 * Salt's default is to look for a top file in every environment. This finds each branch's without listing the branch,
 * and once for each commit.
 */
export class GitTops {
  readonly #byMounts = new LRUCache<string, { readonly top: Top | undefined }>({ max: MAX_KEPT })
  readonly #bySnapshot = new LRUCache<string, Promise<Tops>>({ max: 8 })

  constructor(private readonly path: string) {}

  /** `saltenvs` must be the same for one snapshot. One whose top file cannot be read is left out, and fails when listed. */
  of(git: GitPins, saltenvs: () => readonly string[]): Promise<Tops> {
    const tops = this.#bySnapshot.get(git.snapshot.name) ?? this.#find(git, saltenvs())
    this.#bySnapshot.set(git.snapshot.name, tops)
    return tops
  }

  async in(mounts: readonly Mount[]): Promise<Top | undefined> {
    const key = keyOf(mounts)
    const known = this.#byMounts.get(key)
    if (known !== undefined) return known.top
    const blob = requireNoGap(await lookUp(mounts, this.path), '')
    const top = blob && { ...blob, ...(await entryOf(blob)) }
    this.#byMounts.set(key, { top })
    return top
  }

  async #find(git: GitPins, saltenvs: readonly string[]): Promise<Tops> {
    const found = await Promise.allSettled(saltenvs.map(async (saltenv) => this.in(await stateMounts(git, saltenv))))
    const groups = new Map<string, { file?: FileEntry; saltenvs: string[] }>()
    for (const [index, saltenv] of saltenvs.entries()) {
      const outcome = found[index]
      if (outcome?.status !== 'fulfilled') continue
      const file = outcome.value && { hash: outcome.value.hash, size: outcome.value.size, mode: outcome.value.mode }
      remember(groups, JSON.stringify(file ?? null), () => ({ file, saltenvs: [] })).saltenvs.push(saltenv)
    }
    return { path: this.path, groups: [...groups.values()] }
  }
}
