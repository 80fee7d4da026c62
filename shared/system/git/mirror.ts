import { ftruncateSync, writeSync } from 'node:fs'
import { readdir, readFile, rm, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { hasCode, messageOf, unlessMissing } from '../../base/errors/brine-error.ts'
import type { Refs } from '../files/git-pins.ts'
import { type FileLock, waitForLock } from '../files/lock.ts'
import { makePrivateDirectory, writePrivateFile } from '../files/private-files.ts'
import { identityOf, isAlive } from '../process/process-identity.ts'
import { killTree } from '../process/process-tree.ts'
import { type FetchTerms, type Origin, runFetch } from './fetch.ts'
import { EXTRACTED_FOLDER } from './objects.ts'
import { mirrorPath, runGit } from './program.ts'

/** What is known of a remote. Times are in milliseconds since 1970. */
export interface MirrorState {
  /** As of the last fetch that succeeded, so that half of one is never served. */
  readonly refs?: Refs
  readonly fetchedAt?: number
  /** Of the last attempt, if it failed. */
  readonly failure?: { readonly reason: string; readonly at: number; readonly wasSilent: boolean }
}

const STATE_FILE = 'state-v1.json'
const EXTRACTED_KEPT_MS = 24 * 3600_000
const REF_FORMAT = '%(refname) %(objecttype) %(objectname) %(*objecttype) %(*objectname)'
const REF_FOLDERS = { 'refs/remotes/origin/': 'branch/', 'refs/tags/': 'tag/' }
/** How git words damage to a repository, which may be the remote. */
const DAMAGE = /is corrupt|object file .* is empty|bad object refs\/|reference broken|bad config line|packed-refs/

/** A bare copy of one remote. Any number of processes may read and fetch it at once. */
export class Mirror {
  readonly repository: string

  constructor(
    private readonly folder: string,
    readonly origin: Origin,
  ) {
    this.repository = mirrorPath(folder, origin.mirror)
  }

  async state(): Promise<MirrorState> {
    const text = await unlessMissing(readFile(join(this.repository, STATE_FILE), 'utf8'))
    return text === undefined ? {} : (JSON.parse(text) as MirrorState)
  }

  /** A remote that cannot be fetched is no error: the state says why, and keeps the last good refs. */
  fetch(terms: FetchTerms): Promise<MirrorState> {
    return this.#locked(terms.signal, async (lock) => {
      let state: MirrorState
      try {
        const refs = await this.#fetchRefs(terms, lock).catch(async (error: unknown) => {
          if (!DAMAGE.test(messageOf(error)) || (await this.#isSound())) throw error
          await rm(this.repository, { recursive: true })
          return this.#fetchRefs(terms, lock)
        })
        state = { refs, fetchedAt: Date.now() }
      } catch (error) {
        terms.signal?.throwIfAborted()
        const failure = { reason: messageOf(error), at: Date.now(), wasSilent: hasCode(error, 'limit') }
        state = { ...(await this.state()), failure }
      }
      await writePrivateFile(join(this.repository, STATE_FILE), JSON.stringify(state))
      return state
    })
  }

  /** Asks for commits that no branch has any more. Not every server gives them. */
  fetchCommits(commits: readonly string[], terms: FetchTerms): Promise<void> {
    return this.#locked(terms.signal, (lock) => this.#run({ ...this.origin, refspecs: commits }, terms, lock))
  }

  /** Packs the objects if there are many, and drops the extracted files that nothing has used lately. */
  tidy(signal?: AbortSignal): Promise<void> {
    return this.#locked(signal, async () => {
      await runGit(this.repository, ['gc', '--auto', '--quiet'])
      const folder = join(this.repository, EXTRACTED_FOLDER)
      for (const name of await namesIn(folder)) {
        const usedAt = (await unlessMissing(stat(join(folder, name))))?.mtimeMs ?? 0
        if (Date.now() - usedAt > EXTRACTED_KEPT_MS) await rm(join(folder, name), { force: true })
      }
    })
  }

  async #locked<T>(signal: AbortSignal | undefined, work: (lock: FileLock) => Promise<T>): Promise<T> {
    await makePrivateDirectory(this.repository)
    const lock = await waitForLock(join(this.folder, `${this.origin.mirror}.lock`), signal)
    try {
      // The lock's file names the last fetch, which outlives a process that is killed.
      const orphan = await lock.file.readFile('utf8')
      if (orphan !== '' && isAlive(orphan)) killTree(Number.parseInt(orphan, 10))
      await this.#removeLeftovers()
      return await work(lock)
    } finally {
      await lock.release()
    }
  }

  async #fetchRefs(terms: FetchTerms, lock: FileLock): Promise<Refs> {
    await makePrivateDirectory(this.repository)
    if ((await this.state()).refs === undefined) await runGit(this.repository, ['init', '--bare', '--template='])
    await this.#run(this.origin, terms, lock)
    const listed = await runGit(this.repository, [
      'for-each-ref',
      `--format=${REF_FORMAT}`,
      ...Object.keys(REF_FOLDERS),
    ])
    return Object.fromEntries(String(listed).split('\n').flatMap(readRef))
  }

  #isSound(): Promise<boolean> {
    return runGit(this.repository, ['fsck', '--no-dangling']).then(
      () => true,
      () => false,
    )
  }

  #run(origin: Origin, terms: FetchTerms, { file }: FileLock): Promise<void> {
    return runFetch(this.repository, origin, terms, (pid) => {
      ftruncateSync(file.fd)
      writeSync(file.fd, identityOf(pid) ?? '')
    })
  }

  /** Git's own locks and temporary packs. Nobody else can be writing, so any that are there were left by a kill. */
  async #removeLeftovers(): Promise<void> {
    for (const folder of ['', 'refs', 'logs', 'objects/pack', 'objects/info']) {
      const names = await namesIn(join(this.repository, folder), folder !== '')
      const isLeftover = (name: string): boolean =>
        name.endsWith('.lock') || (!['refs', 'logs'].includes(folder) && /^(\.?tmp[_-]|packed-refs\.new$)/.test(name))
      for (const name of names.filter(isLeftover)) await rm(join(this.repository, folder, name), { force: true })
    }
  }
}

async function namesIn(folder: string, recursive = false): Promise<string[]> {
  return (await unlessMissing(readdir(folder, { recursive }))) ?? []
}

/** A tag of anything but a commit is left out. */
function readRef(line: string): [string, string][] {
  const [name = '', ...fields] = line.split(' ')
  const commit = fields.includes('commit') ? fields[fields.indexOf('commit') + 1] : undefined
  const [folder, type] = Object.entries(REF_FOLDERS).find(([each]) => name.startsWith(each)) ?? []
  return commit === undefined || folder === undefined ? [] : [[type + name.slice(folder.length), commit]]
}

/** What a snapshot says of a mirror. */
export function refsOrReason({ refs, failure }: MirrorState): Refs | string {
  return refs ?? failure?.reason ?? 'its first fetch has not ended yet'
}
