import type { Context } from '../../modules/api/context.ts'
import { andThen } from '../../shared/base/async/maybe-promise.ts'
import { BrineError, isExpected, messageOf } from '../../shared/base/errors/brine-error.ts'
import { INSTALL_SALT, saltPythonOf } from '../../shared/config/python-options.ts'
import type { Args, Params } from '../../shared/data/params/params.ts'
import { isTruthy } from '../../shared/data/values/compare.ts'
import { fromPlain, type Plain } from '../../shared/data/values/convert.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import type { RenderScope } from '../../shared/templates/scope.ts'
import type { Change, Outcome, Plan } from '../api/plan.ts'
import { filledArgument } from '../api/slots.ts'
import type { Host, OpaqueState, PlannedState, Probe, StateFunction } from '../api/state.ts'
import { type Locate, nowhere } from '../compile/problems.ts'
import { bindArguments, ownArguments } from './arguments.ts'
import { type Ending, failure, hasChanged, unchanged } from './ending.ts'

/** `predict` is the look ahead that a `prereq` takes in the midst of a real run. */
type Mode = 'apply' | 'predict' | 'dry-run'

export interface Setting {
  readonly mode: Mode
  /** Its `opts.test` is true in every mode but `apply`. */
  readonly context: Context
  readonly scope: RenderScope
  readonly lowstate: readonly Dict[]
  /** The results so far, by tag. */
  readonly running?: Dict
  /** Whether a change that is not yet made might supply what this state lacks. */
  readonly mayBeSupplied: boolean
  /** Set where the state is triggered: the watched states that changed, which may have been in an earlier run. */
  readonly triggeredBy?: readonly Dict[]
  /** For `listen`, whose state has had its own turn already. */
  readonly reactOnly?: boolean
  readonly locate: Locate
  warn(message: string): void
  beforeChange(): void
}

/** Runs one state function for another, as Python's `__states__` does: no requisites or conditions, and `opts.test` obeyed. */
export async function callState(
  definition: StateFunction,
  low: Dict,
  context: Context,
  lowstate: readonly Dict[],
): Promise<Outcome> {
  const test = isTruthy(context.opts.get('test'))
  return callFunction(definition, low, {
    mode: test ? 'dry-run' : 'apply',
    context,
    scope: await context.renderScope(),
    lowstate,
    mayBeSupplied: test,
    locate: nowhere,
    warn: (message) => context.log.warning(message),
    beforeChange: () => {},
  }).catch(failure)
}

export async function callFunction(definition: StateFunction, low: Dict, setting: Setting): Promise<Ending> {
  const args = bindArguments(definition, ownArguments(definition, low), setting.locate)
  const { main, react } =
    'plan' in definition ? plannedPhases(definition, args, low, setting) : opaquePhases(definition, low, setting)
  if (setting.reactOnly) return react?.() ?? unchanged(false, `${definition.name} has no reaction for 'listen' to call`)
  const ending = await main()
  const idle = ending.result === true && !hasChanged(ending)
  return idle && setting.triggeredBy !== undefined && react !== undefined ? react() : ending
}

interface Phases {
  main(): Promise<Ending>
  react?(): Promise<Ending>
}

function plannedPhases(definition: PlannedState, args: Args<Params>, low: Dict, setting: Setting): Phases {
  const probe = probeFor(low, setting)
  const host: Host = { context: setting.context, write: (backend) => setting.context.use(backend).write }
  const react = definition.react?.bind(definition)
  return {
    async main() {
      if (setting.mode !== 'dry-run') await definition.prepare?.(args, host)
      return carryOut(await definition.plan(args, probe), host, setting)
    },
    react: react && (async () => carryOut(await react(args, probe), host, setting)),
  }
}

async function carryOut(plan: Plan, host: Host, setting: Setting): Promise<Ending> {
  if (plan.kind === 'blocked' && setting.mode !== 'apply' && setting.mayBeSupplied) {
    const comment = `${plan.comment}\nA pending change may supply this, so the outcome cannot be known yet.`
    return { result: null, comment, changes: changesOf(plan.changes) }
  }
  if (plan.kind === 'blocked' && plan.explain !== undefined && setting.mode === 'apply') {
    const { comment, changes } = await plan.explain(host)
    return { result: false, comment, changes: changesOf(changes) }
  }
  if (plan.kind !== 'change') return unchanged(plan.kind === 'converged', plan.comment)
  if (setting.mode !== 'apply') return { result: null, comment: plan.comment, changes: await predictionOf(plan) }
  setting.beforeChange()
  try {
    const { failed, comment, changes = plan.changes } = await plan.apply(host)
    return { result: !failed, comment, changes: changesOf(changes) }
  } finally {
    setting.context.forgetFacts()
  }
}

async function predictionOf(plan: Change): Promise<Dict> {
  try {
    const predicted = changesOf(await plan.predict?.())
    if (predicted.size > 0) return predicted
  } catch (error) {
    // What it needs, such as a repository, may be there by the time of the real run.
    if (!isExpected(error)) throw error
  }
  return changesOf(plan.changes)
}

function opaquePhases(
  definition: OpaqueState,
  low: Dict,
  { context, lowstate, running: results, warn }: Setting,
): Phases {
  async function settle(running: Promise<Outcome>): Promise<Ending> {
    const { result, comment, changes, warnings = [], ranIn } = await running.finally(() => context.forgetFacts())
    for (const warning of warnings) warn(warning)
    return { result, comment, changes: changesOf(changes), ranIn }
  }
  const react = definition.react?.bind(definition)
  return {
    main: () => settle(definition.run(low, context, lowstate, results)),
    react: react && (() => settle(react(low, context, lowstate, results))),
  }
}

function changesOf(plain: Plain | undefined): Dict {
  const changes = fromPlain(plain ?? {})
  if (changes instanceof Dict) return changes
  throw new BrineError('invalid', "a state's changes must be a dict")
}

export function probeFor(
  low: Dict,
  {
    context,
    scope,
    lowstate,
    triggeredBy,
    warn,
  }: Pick<Setting, 'context' | 'scope' | 'lowstate' | 'triggeredBy' | 'warn'>,
): Probe {
  return {
    grains: scope.grains,
    pillar: scope.pillar,
    opts: scope.opts,
    files: scope.files,
    origin: {
      id: str(low.get('__id__') ?? low.get('name') ?? ''),
      sls: str(low.get('__sls__') ?? ''),
      saltenv: context.saltenv,
    },
    low,
    lowstate,
    triggeredBy,
    renderScope: scope,
    read: (backend) => context.use(backend).read,
    signatureOf: (name) => context.environment.functions.require(name),
    call: (name, positional, named) =>
      andThen(context.environment.functions.require(name), ({ effect }) => {
        if (effect === 'writes') throw new BrineError('denied', `a state cannot call ${name} while it plans`)
        return context.call(name, positional, named)
      }),
    filledArgument: (other, key) => filledArgument(other, key, context),
    warn,
  }
}

/** An unknown name is an error that tells a misspelling from a state that Salt has and Brine lacks. */
export async function findState(name: string, context: Context): Promise<StateFunction> {
  const { states } = context.environment
  const found = await states.find(name)
  // The context cannot name this type, because modules do not import states.
  if (found !== undefined) return found as StateFunction
  if (name.startsWith('salt.') && context.opts.get('__role') !== 'master')
    throw new BrineError('unsupported', `'${name}' works only in an orchestration: brine-run state.orchestrate`)
  const { isSaltState } = await import('./salt-states.ts')
  if (isSaltState(name) && saltPythonOf(context.opts) === undefined)
    throw new BrineError('unsupported', `Brine does not support Salt's state '${name}' by itself: ${INSTALL_SALT}.`)
  return (await states.require(name)) as StateFunction
}

export function notFoundComment(name: string, sls: string | undefined, cause: unknown): string {
  return `State '${name}' was not found${sls === undefined ? '' : ` in SLS '${sls}'`}\nReason: ${messageOf(cause)}\n`
}
