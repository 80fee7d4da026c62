import { closeSync, fdatasync, ftruncateSync, openSync, writeFileSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import type { Progress } from '../../modules/api/agent.ts'
import { unlessMissing } from '../../shared/base/errors/brine-error.ts'
import { decodeValue, encodeValue } from '../../shared/data/values/codec.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'
import type { Report } from '../../shared/protocol/messages.ts'
import type { Vault } from '../../shared/system/crypto/vault.ts'

/** Past twice this many characters of a command's output, only the last so many are kept. */
const OUTPUT_TAIL = 256 * 1024
const GAP = '[...]\n'
/** A process that is killed loses nothing that it wrote. A power cut loses this much. */
const SYNC_DELAY_MS = 1000
/** States are written down together: before the next change to the host, or else after this long. */
const WRITE_DELAY_MS = 50
const LENGTH_BYTES = 4

/** Where a job keeps what it has done so far: its states, and the output of the command that is running. */
export interface PartialFiles {
  readonly states: string
  readonly output: string
  readonly vault: Vault
}

type Stream = 'stdout' | 'stderr'
type StateProgress = Extract<Progress, { kind: 'result' }>
type Output = [Stream, string]
type Step = ['call', string, Uint8Array] | ['started' | 'ended', number, string, Dict]

/** Writes down a job's progress, already masked, for the report that is made if its process dies. */
export class PartialResult {
  readonly #states: RecordFile
  readonly #output: RecordFile
  /** The states that have begun and not ended, with their places in the order. */
  readonly #running = new Map<object, number>()
  readonly #unwritten = new Map<number, StateProgress>()
  #writing: NodeJS.Timeout | undefined
  #isOutputInResult = false
  #begun = 0
  #begin: (() => NonNullable<Report['call']>) | undefined
  #tail: Output[] = []
  #tailLength = 0

  constructor({ states, output, vault }: PartialFiles) {
    this.#states = new RecordFile(states, vault)
    this.#output = new RecordFile(output, vault)
  }

  /**
   * For a run that the master does not know of. `begin` is called at its first progress, when the secrets in its
   * arguments are known, and gives the call as the history may show it.
   */
  noteCall(begin: () => NonNullable<Report['call']>): void {
    this.#begin = begin
  }

  note(progress: Progress): void {
    const call = this.#begin?.()
    this.#begin = undefined
    if (call !== undefined) this.#states.append(() => [['call', call.fun, call.args]] satisfies Step[])
    if (progress.kind === 'result') this.#noteResult(progress)
    if (progress.kind === 'changing' || progress.kind === 'output') this.#writeStates()
    if (progress.kind === 'output') this.#noteOutput(progress.stream, progress.text)
  }

  close(): void {
    clearTimeout(this.#writing)
    this.#states.close()
    this.#output.close()
  }

  #noteResult(progress: StateProgress): void {
    const { state, ended } = progress
    const place = this.#running.get(state) ?? this.#begun
    if (!this.#running.has(state)) this.#begun++
    this.#unwritten.set(place, progress)
    if (ended) this.#running.delete(state)
    else this.#running.set(state, place)
    if (this.#running.size === 0) this.#isOutputInResult = true
    this.#writing ??= setTimeout(() => this.#writeStates(), WRITE_DELAY_MS).unref()
  }

  #writeStates(): void {
    if (this.#unwritten.size === 0) return
    clearTimeout(this.#writing)
    this.#writing = undefined
    this.#states.append(() =>
      Array.from(this.#unwritten, ([place, { ended, read }]): Step => [ended ? 'ended' : 'started', place, ...read()]),
    )
    this.#unwritten.clear()
    if (this.#isOutputInResult && this.#tail.length > 0) this.#replaceOutput([])
    this.#isOutputInResult = false
  }

  #noteOutput(stream: Stream, text: string): void {
    this.#tail.push([stream, text])
    this.#tailLength += text.length
    if (this.#tailLength <= 2 * OUTPUT_TAIL) {
      this.#output.append(() => [[stream, text]])
      return
    }
    const kept: Output[] = []
    let room = OUTPUT_TAIL
    for (const [name, piece] of this.#tail.reverse()) {
      if (room <= 0) break
      kept.push([name, piece.slice(-room)])
      room -= piece.length
    }
    this.#replaceOutput([[stream, GAP], ...kept.reverse()])
  }

  #replaceOutput(pieces: Output[]): void {
    this.#tail = pieces
    this.#tailLength = pieces.reduce((length, [, text]) => length + text.length, 0)
    this.#output.empty()
    if (pieces.length > 0) this.#output.append(() => pieces)
  }
}

/** What a job that died had done: the results of a state run in their usual shape, or else `notice` and its output. */
export async function readPartialResult(
  files: PartialFiles,
  notice: string,
): Promise<{ value: Value; call?: Report['call'] }> {
  const output = (await readRecords(files.output, files.vault)) as Output[]
  const states = new Map<number, [string, Dict]>()
  const running = new Map<number, Dict>()
  let call: Report['call']
  for (const step of (await readRecords(files.states, files.vault)) as Step[]) {
    if (step[0] === 'call') {
      call = { fun: step[1], args: step[2] }
      continue
    }
    const [kind, place, tag, result] = step
    states.set(place, [tag, result])
    if (kind === 'started') running.set(place, result)
    else running.delete(place)
  }
  const results = new Dict(states.values())
  if (results.size === 0) {
    const text = textOf(output)
    return { call, value: text === '' ? notice : `${notice}\nIts output so far:\n${text}` }
  }

  for (const result of running.values())
    result.set('comment', `${notice}\nThis state had begun, and may have made changes.`)
  const last = [...running.values()].at(-1)
  // A run that stopped between two states must not pass for one that ended well.
  if (last === undefined)
    results.set(
      'no_|-interrupted_|-interrupted_|-None',
      Dict.of({ name: 'Interrupted', changes: new Dict(), result: false, comment: notice }),
    )
  else if (output.length > 0)
    last.set('changes', Dict.of({ stdout: textOf(output, 'stdout'), stderr: textOf(output, 'stderr') }))
  // A run within a run numbers its states from zero.
  for (const [index, result] of [...results.values()].entries()) (result as Dict).set('__run_num__', index)
  return { call, value: results }
}

function textOf(output: readonly Output[], only?: Stream): string {
  return output
    .flatMap(([stream, text]) => (only === undefined || stream === only ? text : []))
    .join('')
    .trimEnd()
}

/** Lists of values, each encrypted and led by its length. The file is made at the first of them. */
class RecordFile {
  #descriptor: number | undefined
  #syncing: NodeJS.Timeout | undefined
  #isClosed = false

  constructor(
    private readonly path: string,
    private readonly vault: Vault,
  ) {}

  append(values: () => Value[]): void {
    this.#change((descriptor) => {
      const locked = this.vault.lock(encodeValue(values()))
      const length = Buffer.allocUnsafe(LENGTH_BYTES)
      length.writeUInt32BE(locked.length)
      writeFileSync(descriptor, Buffer.concat([length, locked]))
    })
  }

  empty(): void {
    this.#change((descriptor) => ftruncateSync(descriptor))
  }

  close(): void {
    clearTimeout(this.#syncing)
    if (!this.#isClosed && this.#descriptor !== undefined) closeSync(this.#descriptor)
    this.#isClosed = true
  }

  #change(write: (descriptor: number) => void): void {
    if (this.#isClosed) return
    try {
      this.#descriptor ??= openSync(this.path, 'a', 0o600)
      const descriptor = this.#descriptor
      write(descriptor)
      this.#syncing ??= setTimeout(() => {
        this.#syncing = undefined
        fdatasync(descriptor, () => {})
      }, SYNC_DELAY_MS).unref()
    } catch {
      // Neither a full disk nor a result that cannot be encoded may stop the job. What is written so far stays true.
      this.close()
    }
  }
}

async function readRecords(path: string, vault: Vault): Promise<Value[]> {
  const bytes = (await unlessMissing(readFile(path))) ?? Buffer.alloc(0)
  const records: Value[][] = []
  try {
    for (let at = 0; at < bytes.length; ) {
      const end = at + LENGTH_BYTES + bytes.readUInt32BE(at)
      records.push(decodeValue(vault.unlock(bytes.subarray(at + LENGTH_BYTES, end))) as Value[])
      at = end
    }
  } catch {
    // The last one may have been cut short.
  }
  return records.flat()
}
