// What `brine-cp` does with folders, and with files that one job cannot hold: a job of `cp.recv_chunked` for each piece.

import { createReadStream, readdirSync, realpathSync, statSync } from 'node:fs'
import { basename, join, posix, resolve } from 'node:path'
import { gzipSync } from 'node:zlib'
import { remember } from '../../shared/base/collections/remember.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { Exit } from '../../shared/cli/exit.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { encodeArguments } from '../../shared/protocol/job.ts'
import type { TargetExpression } from '../../shared/targeting/target-types.ts'
import { outcomesAcrossRestarts } from '../control/client/across-restarts.ts'
import type { MasterClient } from '../control/client/client.ts'
import { submit } from '../control/client/jobs.ts'
import type { Outcome } from '../core/store.ts'
import { exitStatusOf, shownResult } from '../display/outcomes.ts'

/** In base64, this still fits a job's arguments. */
const PIECE_BYTES = 2 ** 20
/** Every piece stays in the history, like any job's arguments. */
const MAX_COPY_BYTES = 256 * 2 ** 20

export interface Copy {
  readonly sources: readonly string[]
  readonly destination: string
  readonly keepModes: boolean
  readonly compress: boolean
  readonly patienceMs: number
}

/** A file, or an empty folder. */
interface Entry {
  readonly source: string
  /** Its path within a destination that is a folder. */
  readonly name: string
  readonly file?: { readonly size: number; readonly mode: number }
}

/** Gives each minion's paths, with True or the reason why not. A minion is sent nothing more after its first failure. */
export async function copyInPieces(
  copy: Copy,
  target: TargetExpression,
  master: MasterClient,
): Promise<{ results: Dict; status: number }> {
  const { sources, destination, patienceMs } = copy
  const entries = listEntries(sources)
  const results = new Map<string, Dict>()
  const statuses: Outcome['status'][] = []

  /** Gives the results of the minions that succeeded. */
  async function run(to: TargetExpression, fun: string, named: Dict, path: string): Promise<Map<string, Value>> {
    const args = encodeArguments({ positional: [], named })
    const { jid, unknown } = await submit({ ...to, fun, args, ttlMs: patienceMs }, master)
    const note = (minion: string, value: Value): Dict => remember(results, minion, () => new Dict()).set(path, value)
    for (const minion of unknown) {
      statuses.push('expired')
      note(minion, 'No minion of this name has an accepted key.')
    }
    const succeeded = new Map<string, Value>()
    for await (const outcome of jid === undefined ? [] : outcomesAcrossRestarts(jid, patienceMs, master)) {
      const value = shownResult(outcome)
      // A Salt minion gives some refusals as the text of a job that succeeded.
      const status = outcome.status === 'succeeded' && typeof value === 'string' ? 'failed' : outcome.status
      statuses.push(status)
      if (status === 'succeeded') succeeded.set(outcome.minion, value)
      else note(outcome.minion, named.get('append') ? `${str(value)}\nOnly a part of the file was written.` : value)
    }
    return succeeded
  }

  async function sendAll(first: TargetExpression, intoFolder: boolean): Promise<void> {
    let to = first
    for (const entry of entries) {
      const dest = intoFolder ? posix.join(destination, entry.name) : destination
      let minions: string[] = []
      for await (const piece of piecesOf(entry, copy)) {
        minions = [...(await run(to, 'cp.recv_chunked', Dict.of({ dest }).update(piece), dest)).keys()]
        if (minions.length === 0) return
        to = listOf(minions)
      }
      for (const minion of minions) remember(results, minion, () => new Dict()).set(dest, true)
    }
  }

  if (destination.endsWith('/') || sources.length > 1 || sources.some((path) => statSync(path).isDirectory()))
    await sendAll(target, true)
  else {
    const answers = [...(await run(target, 'file.directory_exists', Dict.of({ path: destination }), destination))]
    for (const isFolder of [true, false]) {
      const minions = answers.flatMap(([minion, answer]) => (answer === isFolder ? minion : []))
      if (minions.length > 0) await sendAll(listOf(minions), isFolder)
    }
  }
  const status = statuses.length === 0 ? Exit.noMatch : exitStatusOf(statuses)
  return { results: new Dict([...results].sort(([a], [b]) => (a < b ? -1 : 1))), status }
}

function listOf(minions: readonly string[]): TargetExpression {
  return { target: minions.join(), targetType: 'list' }
}

function listEntries(sources: readonly string[]): Entry[] {
  const entries = sources.flatMap((source) => entriesOf(source, basename(resolve(source)), []))
  if (new Set(entries.map(({ name }) => name)).size < entries.length)
    throw new BrineError('invalid', 'two of the files have the same name')
  if (entries.reduce((total, { file }) => total + (file?.size ?? 0), 0) > MAX_COPY_BYTES)
    throw new BrineError(
      'limit',
      `the files travel inside jobs, and may take ${MAX_COPY_BYTES / 2 ** 20} MB. Put them in file_roots, and use cp.get_file`,
    )
  return entries
}

/** Links are followed. `above` has the real paths of the folders that lead here. */
function entriesOf(source: string, name: string, above: readonly string[]): Entry[] {
  const stats = statSync(source, { throwIfNoEntry: false })
  if (stats?.isFile()) return [{ source, name, file: { size: stats.size, mode: stats.mode & 0o7777 } }]
  if (!stats?.isDirectory()) throw new BrineError('not_found', `${source} is not a file or a folder`)
  const real = realpathSync(source)
  if (above.includes(real)) throw new BrineError('invalid', `${source} is a link to a folder that holds it`)
  const children = readdirSync(source).sort()
  if (children.length === 0) return [{ source, name }]
  return children.flatMap((child) => entriesOf(join(source, child), posix.join(name, child), [...above, real]))
}

/** The arguments of each job for one entry. An empty file has one piece too. */
async function* piecesOf({ source, file }: Entry, { keepModes, compress }: Copy): AsyncGenerator<Dict> {
  if (file === undefined) {
    yield Dict.of({ chunk: null })
    return
  }
  let append = false
  for await (const bytes of file.size === 0
    ? [Buffer.of()]
    : createReadStream(source, { highWaterMark: PIECE_BYTES })) {
    const chunk = (compress ? gzipSync(bytes) : bytes).toString('base64')
    yield Dict.of({ chunk, append, compressed: compress, mode: keepModes ? file.mode : null })
    append = true
  }
}
