import { andThen, type MaybePromise } from '../../shared/base/async/maybe-promise.ts'
import { remember } from '../../shared/base/collections/remember.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { bind } from '../../shared/data/params/bind.ts'
import { fromPlain } from '../../shared/data/values/convert.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'
import type { Secret } from '../../shared/secrets/forms.ts'
import type { Secrets } from '../../shared/secrets/secrets.ts'
import type { FileSource } from '../../shared/system/files/file-source.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import type { PythonRender, RenderScope } from '../../shared/templates/scope.ts'
import type { Agent, FleetAccess, PeerAccess } from './agent.ts'
import type { Backend, OpenBackend } from './backend.ts'
import type { Catalog } from './catalog.ts'
import type { Declaration, ExecutionFunction } from './function.ts'

/** What the host program (a job, `brine-call`, a pillar render) supplies. */
export interface Environment {
  readonly grains: Dict
  /** The configuration as trees see it, under Salt's names, with `id` and `test`. */
  readonly opts: Dict
  /** The whole configuration, where `opts` leaves out the master's own credentials. */
  readonly privateOpts?: Dict
  /** The environment that a `salt://` URL means when it names none. */
  readonly saltenv: string
  readonly files: FileSource
  readonly functions: Catalog<ExecutionFunction>
  /** Declarations only at this layer; the state system knows what else they hold. */
  readonly states: Catalog<Declaration>
  readonly log: Logger
  readonly agent?: Agent
  /** Missing where there is no master. */
  readonly fleet?: FleetAccess
  /** The same dict on every call. A job that never asks costs the master no render. */
  pillar(): MaybePromise<Dict>
  noteImpure?(cause: string): void
  /** What is masked wherever the run is shown. */
  readonly secrets?: Secrets
  /** Hears of what gpg decrypted, of what came from Vault or sdb, and of what a filter made of a secret. */
  noteSecret?(secret: Secret): void
  runPython(render: PythonRender, context: Context): Promise<Value>
  readonly renderMemory?: RenderMemory
  readonly watcher?: Watcher
}

/** Keeps renders from one job to the next. */
export interface RenderMemory {
  for(scope: RenderScope, context: Context): RenderScope['memory']
}

/** Follows one render, and the pure functions that it calls, in all that they do beside reading values and files. */
export interface Watcher {
  /** Answers in the context's place. */
  has(name: string): MaybePromise<boolean>
  /** Makes the call in the context's place, or gives undefined to leave it to the context. */
  call(definition: ExecutionFunction, positional: readonly Value[], named: Dict): MaybePromise<Value> | undefined
  filtered(given: string, made: string | Uint8Array): void
  /** Something is about to be used that cannot be followed. */
  abandon(): void
}

const MAX_CALL_DEPTH = 50

type OpenBackends = Map<Backend<unknown, unknown>, OpenBackend<unknown, unknown>>

/** A function's only way to the world beyond the host that it runs on. */
export class Context {
  /** Non-zero once `fail` was called on this very context. Nested calls cannot fail their caller. */
  retcode = 0
  /** Set by the function that runs in this very context, once it has begun the minion's own, whole highstate. */
  ownHighstate = false

  constructor(
    readonly environment: Environment,
    private readonly backends: OpenBackends = new Map(),
    /** How many functions, each called by the one before or by its templates, are under way. */
    private readonly depth = 0,
  ) {}

  get grains(): Dict {
    return this.environment.grains
  }

  get opts(): Dict {
    return this.environment.opts
  }

  get saltenv(): string {
    return this.environment.saltenv
  }

  get files(): FileSource {
    return this.environment.files
  }

  get log(): Logger {
    return this.environment.log
  }

  get agent(): Agent {
    const { agent, watcher } = this.environment
    watcher?.abandon()
    if (agent === undefined)
      throw new BrineError('unsupported', 'this function runs only on a minion, not while pillar renders')
    return agent
  }

  get peer(): PeerAccess {
    this.environment.watcher?.abandon()
    const peer = this.environment.fleet?.peer
    if (peer === undefined) throw new BrineError('unsupported', 'only a minion with a master can make a peer call')
    return peer
  }

  pillar(): MaybePromise<Dict> {
    return this.environment.pillar()
  }

  /** Marks the job as failed although the function returns a result, as a command with a non-zero status does. */
  fail(retcode = 1): void {
    this.retcode = retcode
  }

  /** A context for part of this run, with its own retcode and the same open back ends. */
  derive(changes?: Partial<Environment>): Context {
    const environment = changes === undefined ? this.environment : { ...this.environment, ...changes }
    return new Context(environment, this.backends, this.depth)
  }

  /** Calls another function for its result. */
  call(name: string, positional: readonly Value[] = [], named: Dict = new Dict()): MaybePromise<Value> {
    if (this.depth >= MAX_CALL_DEPTH)
      throw new BrineError('limit', `functions call each other past the limit of ${MAX_CALL_DEPTH} levels`)
    return new Context(this.environment, this.backends, this.depth + 1).invoke(name, positional, named)
  }

  /** Calls a function in this very context, so that `retcode` tells how it went. */
  invoke(name: string, positional: readonly Value[], named: Dict): MaybePromise<Value> {
    return andThen(this.environment.functions.require(name), (definition) => {
      const answer = this.environment.watcher?.call(definition, positional, named)
      if (answer !== undefined) return answer
      if (definition.effect !== 'pure') this.environment.noteImpure?.(name)
      return andThen(definition.run(bind(definition, positional, named), this), (result) => fromPlain(result))
    })
  }

  use<Reader, Writer>(backend: Backend<Reader, Writer>): OpenBackend<Reader, Writer> {
    this.environment.watcher?.abandon()
    return remember(this.backends, backend, () => backend.open(this)) as OpenBackend<Reader, Writer>
  }

  /** Drops what back ends remember about the host, after a change that may reach any part of it. */
  forgetFacts(): void {
    for (const backend of this.backends.values()) backend.forget?.()
  }

  /** What templates rendered in this context can reach. */
  async renderScope(): Promise<RenderScope> {
    const {
      grains,
      opts,
      files,
      log,
      functions,
      noteImpure = () => {},
      noteSecret,
      secrets,
      runPython,
      renderMemory,
      watcher,
    } = this.environment
    const scope: RenderScope = {
      grains,
      opts,
      files,
      log,
      noteImpure,
      noteSecret,
      secrets,
      pillar: await this.pillar(),
      functions: {
        has: (name) =>
          watcher?.has(name) ??
          andThen(functions.under(name), (definitions) =>
            definitions.some(({ usable }) => {
              if (usable === undefined) return true
              noteImpure(`whether ${name} is usable`)
              return usable()
            }),
          ),
        call: (name, positional, named) => this.call(name, positional, named),
      },
      noteFiltered: watcher && ((given, made) => watcher.filtered(given, made)),
      runPython: (render) => runPython(render, this),
    }
    return renderMemory === undefined ? scope : { ...scope, memory: renderMemory.for(scope, this) }
  }
}
