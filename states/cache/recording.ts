import { isBuiltIn } from '../../modules/api/catalog.ts'
import type { Watcher } from '../../modules/api/context.ts'
import type { ExecutionFunction } from '../../modules/api/function.ts'
import { UNREADABLE } from '../../modules/pillar/compile/readings.ts'
import type { MaybePromise } from '../../shared/base/async/maybe-promise.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'
import type { FileSource } from '../../shared/system/files/file-source.ts'
import { createLogger, type LogEntry, writeEntry } from '../../shared/system/log/logger.ts'
import type { RenderScope } from '../../shared/templates/scope.ts'
import { shortened } from './fingerprints.ts'
import { Snapshot } from './snapshot.ts'
import { type Done, isReplayable, type Step, type Surroundings, type TreeName, type ValuesName } from './steps.ts'
import { askingFirst, type Question, versionIn } from './watched-files.ts'

/** Past either, a render is not worth keeping, and watching it would cost more than it does itself. */
const MAX_CALLS = 200
const MAX_FILTERED_LENGTH = 4_000_000

/**
 * Writes down the steps of one fresh render. The render works on the real grains, pillar and host, as it would unwatched.
 * Whatever a replay could not do in its place ends the recording, and the render goes on.
 */
export class Recording implements Watcher {
  #steps: Step[] | undefined = []
  /** The questions asked since the last call of the host, which need not be written down twice. */
  readonly #asked = new Set<string>()
  /** What others may hold too, so that the render must leave it as it was. */
  readonly #borrowed: Snapshot[]
  #calls = 0
  #filteredLength = 0

  constructor(
    private readonly around: Surroundings,
    private readonly done: Done,
    variables: Snapshot,
  ) {
    this.#borrowed = [variables]
  }

  /** For the render to run in. */
  async scope(): Promise<RenderScope> {
    const { scope, context, values, trees } = this.around
    const [pillar, files] = [this.#values('pillar'), this.#tree('files')]
    const abandoning =
      <Args extends unknown[], Result>(work: (...args: Args) => Result) =>
      (...args: Args): Result => {
        this.abandon()
        return work(...args)
      }
    const watched = await context
      .derive({
        grains: this.#values('grains'),
        opts: this.#values('opts'),
        pillar: () => pillar,
        files,
        // The next run may log more than this one. At the level debug, nothing is recorded or replayed.
        log: createLogger('info', (...entry) => this.#log(entry)),
        noteImpure: abandoning(scope.noteImpure),
        runPython: abandoning(scope.runPython),
        renderMemory: undefined,
        watcher: this,
      })
      .renderScope()
    return {
      ...scope,
      ...watched,
      pillar: values.slsPillar === values.pillar ? pillar : this.#values('slsPillar'),
      files: trees.imports === trees.files ? files : this.#tree('imports'),
      memory: undefined,
    }
  }

  /** Undefined if the render must be made afresh each time. */
  async finish(): Promise<readonly Step[] | undefined> {
    // A file may have been edited between the look at its version and the reading of it.
    for (const step of this.#steps ?? [])
      if (step[0] === 'file' && (await this.#version(step[1], step[2])) !== step[3]) this.abandon()
    this.#requireNoWrites()
    const steps = this.#steps
    this.abandon()
    return steps
  }

  abandon(): void {
    this.#steps = undefined
  }

  has(name: string): MaybePromise<boolean> {
    const answer = this.around.scope.functions.has(name)
    const note = (has: boolean): boolean => {
      if (this.#isNew(`has ${name}`)) this.#steps?.push(['has', name, has])
      return has
    }
    return typeof answer === 'boolean' ? note(answer) : answer.then(note)
  }

  call(definition: ExecutionFunction, positional: readonly Value[], named: Dict): MaybePromise<Value> | undefined {
    const { name, effect } = definition
    if (!isBuiltIn(definition) || (effect !== 'pure' && !isReplayable(definition, named))) {
      this.abandon()
      return this.around.scope.functions.call(name, positional, named)
    }
    // A custom module may come to take the name.
    if (this.#isNew(`builtIn ${name}`)) this.#steps?.push(['builtIn', name])
    return effect === 'pure' ? undefined : this.#askHost(name, positional, named)
  }

  filtered(given: string, made: string | Uint8Array): void {
    this.#filteredLength += given.length + made.length
    if (this.#filteredLength > MAX_FILTERED_LENGTH) this.abandon()
    const pair = this.#steps && new Snapshot([given, made]).text
    if (pair !== undefined && this.#isNew(pair)) this.#steps?.push(['filtered', pair])
  }

  async #askHost(name: string, positional: readonly Value[], named: Dict): Promise<Value> {
    if (++this.#calls > MAX_CALLS) this.abandon()
    // The call might see a write that the render undoes later.
    this.#requireNoWrites()
    const args = new Snapshot([[...positional], named])
    const made = this.done.calls.shift()
    const isMade = made?.name === name && made.args === args.text
    const value = await (isMade ? made.answer : this.around.scope.functions.call(name, positional, named))
    if (this.#steps === undefined) return value
    const answer = new Snapshot(value)
    const fingerprint = shortened(answer.text)
    if (args.text === undefined || fingerprint === undefined || !args.isCurrent()) this.abandon()
    else this.#steps.push(['call', name, args.text, fingerprint])
    this.#borrowed.push(answer)
    this.#asked.clear()
    return value
  }

  /** A write that leaves grains, options and pillar as they were does no harm. */
  #requireNoWrites(): void {
    const { values, fingerprints } = this.around
    const isChanged = (step: Step): boolean =>
      step[0] === 'value' && fingerprints.of(step[1], values[step[1]], step[2]) !== step[3]
    if (this.#steps === undefined) return
    if (this.#steps.some(isChanged) || !this.#borrowed.every((snapshot) => snapshot.isCurrent())) this.abandon()
  }

  #values(name: ValuesName): Dict {
    const { values, fingerprints } = this.around
    const onRead = (key: string | null): void => {
      if (!this.#isNew(key === null ? name : `${name}:${key}`)) return
      const fingerprint = fingerprints.of(name, values[name], key)
      if (fingerprint === undefined) this.abandon()
      else this.#steps?.push(['value', name, key, fingerprint])
    }
    return new ForwardingDict(values[name], onRead, () => this.abandon())
  }

  #tree(name: TreeName): FileSource {
    return askingFirst(this.around.trees[name], async (question) => {
      if (this.#steps === undefined) return
      const version = await this.#version(name, question)
      if (version === UNREADABLE) this.abandon()
      else if (this.#isNew(JSON.stringify([name, question]))) this.#steps?.push(['file', name, question, version])
    })
  }

  #version(name: TreeName, question: Question): Promise<string> {
    return versionIn(this.around.trees[name], question).catch(() => UNREADABLE)
  }

  #log(entry: LogEntry): void {
    const [level, message, fields] = entry
    if (fields === undefined) this.#steps?.push(['log', level, message])
    else this.abandon()
    if (this.done.messages > 0) this.done.messages--
    else writeEntry(this.around.scope.log, entry)
  }

  #isNew(question: string): boolean {
    if (this.#steps === undefined || this.#asked.has(question)) return false
    this.#asked.add(question)
    return true
  }
}

/** Stands for another dict, and tells of each use before it. `onRead` gets no key where the answer depends on all. */
class ForwardingDict extends Dict {
  constructor(
    private readonly real: Dict,
    private readonly onRead: (key: string | null) => void,
    private readonly onWrite: () => void,
  ) {
    super()
    this.ordered = real.ordered
  }

  override get size(): number {
    return this.#read(null).size
  }

  override get(key: Value): Value | undefined {
    return this.#read(key).get(key)
  }

  override has(key: Value): boolean {
    return this.#read(key).has(key)
  }

  override entries(): IterableIterator<[Value, Value]> {
    return this.#read(null).entries()
  }

  override set(key: Value, value: Value): this {
    this.onWrite()
    this.real.set(key, value)
    return this
  }

  override delete(key: Value): boolean {
    this.onWrite()
    return this.real.delete(key)
  }

  override clear(): void {
    this.onWrite()
    this.real.clear()
  }

  #read(key: Value): Dict {
    this.onRead(typeof key === 'string' ? key : null)
    return this.real
  }
}
