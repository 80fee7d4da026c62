import type { Backend } from '../../modules/api/backend.ts'
import type { Context } from '../../modules/api/context.ts'
import type { Declaration } from '../../modules/api/function.ts'
import type { MaybePromise } from '../../shared/base/async/maybe-promise.ts'
import type { Args, Params } from '../../shared/data/params/params.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'
import type { FileSource } from '../../shared/system/files/file-source.ts'
import type { RenderScope } from '../../shared/templates/scope.ts'
import type { Outcome, Plan } from './plan.ts'

/** The read-only view of the host that a state plans from. It does not say whether this is a dry run. */
export interface Probe {
  readonly grains: Dict
  readonly pillar: Dict
  readonly opts: Dict
  readonly files: FileSource
  /** Where this state was declared. */
  readonly origin: { readonly id: string; readonly sls: string; readonly saltenv: string }
  /** This state's low data, with its slots filled: its requisites, and arguments that it does not declare. */
  readonly low: Dict
  /** The low data of every state in the run, for `clean` and its like. */
  readonly lowstate: readonly Dict[]
  /** Set where the state is triggered: the low data of the watched states that changed, unless in an earlier run. */
  readonly triggeredBy: readonly Dict[] | undefined
  /** For rendering the template of a managed file. */
  readonly renderScope: RenderScope
  read<Reader>(backend: Backend<Reader, unknown>): Reader
  /** The arguments that an execution function takes. */
  signatureOf(name: string): MaybePromise<Declaration>
  /** Calls an execution function, unless it is declared as one that writes. */
  call(name: string, positional?: readonly Value[], named?: Dict): MaybePromise<Value>
  /**
   * An argument of a state in `lowstate`, with its slots filled: as they were in that state's turn, or else as they are
   * now. Throws if that would take a function that writes.
   */
  filledArgument(low: Dict, key: string): Promise<Value>
  /** Adds to the `warnings` of this state's result. */
  warn(message: string): void
}

/** Handed only to a plan's `apply`, which a dry run never calls. */
export interface Host {
  /** For calling any execution function. */
  readonly context: Context
  write<Writer>(backend: Backend<unknown, Writer>): Writer
}

/** A state function such as `file.managed`. A BrineError thrown while planning or applying fails the state. */
export interface PlannedState<P extends Params = Params> extends Declaration<P> {
  /** Brings up to date what `plan` reads, such as the package index. It is not a change, and a dry run skips it. */
  prepare?(args: Args<P>, host: Host): Promise<void>
  plan(args: Args<P>, probe: Probe): MaybePromise<Plan>
  /** What to do when a watched state changed and `plan` found nothing to do: Salt's `mod_watch`. */
  react?(args: Args<P>, probe: Probe): MaybePromise<Plan>
}

/** A state that looks and acts in one step, and obeys `opts.test` by its own code. Python states are like this, and an orchestration's `salt.state`. */
export interface OpaqueState extends Declaration {
  /** `running` holds the results so far. */
  run(low: Dict, context: Context, lowstate: readonly Dict[], running?: Dict): Promise<Outcome>
  react?(low: Dict, context: Context, lowstate: readonly Dict[], running?: Dict): Promise<Outcome>
}

export type StateFunction = PlannedState | OpaqueState

export function defineState<P extends Params>(definition: PlannedState<P>): PlannedState<P> {
  return definition
}

/** A state whose reaction to `watch` and `listen` is to run once more. */
export function defineRepeatingState<P extends Params>(definition: Omit<PlannedState<P>, 'react'>): PlannedState<P> {
  return { ...definition, react: definition.plan }
}
