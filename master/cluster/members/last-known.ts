import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { makePrivateDirectory, writePrivateFile } from '../../../shared/system/files/private-files.ts'
import type { MasterOptions } from '../../core/config.ts'
import type { Roster } from './member.ts'

const FILE_NAME = 'members-v1.json'
/** Counts of minions change all the time, and are not worth a sync each. */
const REWRITE_MS = 60_000

/** The latest roster on a master's own disk, so that a command can name the members while the store is down. */
export class LastKnown {
  readonly #path: string
  #saved = { outline: '', at: 0 }

  constructor(private readonly options: Pick<MasterOptions, 'data_dir'>) {
    this.#path = join(options.data_dir, FILE_NAME)
  }

  /** It is only an aid, so a file that is missing or damaged is no error. */
  async load(): Promise<Roster | undefined> {
    try {
      const roster = JSON.parse(await readFile(this.#path, 'utf8')) as Roster
      return [roster.members, roster.nodes, roster.unreadable].every(Array.isArray) ? roster : undefined
    } catch {
      return undefined
    }
  }

  async save(roster: Roster): Promise<void> {
    const members = roster.members.map(({ name, host, port, state, drainMs }) => [name, host, port, state, drainMs])
    const outline = JSON.stringify([members, roster.nodes])
    if (outline === this.#saved.outline && performance.now() - this.#saved.at < REWRITE_MS) return
    this.#saved = { outline, at: performance.now() }
    await makePrivateDirectory(this.options.data_dir)
    await writePrivateFile(this.#path, JSON.stringify(roster))
  }
}
