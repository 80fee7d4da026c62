import { setTimeout as sleep } from 'node:timers/promises'
import type { Context } from '../../modules/api/context.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { repr, str } from '../../shared/data/values/repr.ts'
import { fillArguments } from '../api/slots.ts'
import type { StateFunction } from '../api/state.ts'
import { type Chunk, functionOf } from '../compile/lower.ts'
import { describeProblem } from '../compile/problems.ts'
import { bindArguments, declares, ownArguments, unknownArguments } from './arguments.ts'
import { callFunction, findState, notFoundComment, type Setting } from './call-state.ts'
import { Conditions } from './conditions.ts'
import { type Ending, failure, unchanged } from './ending.ts'
import { MODIFIERS, type Modifiers, modifiersIn, type Retry } from './modifiers.ts'
import { misspeltLimits } from './near-misses.ts'
import { identityArgument, ignoredRunas, runningAs } from './run-as.ts'
import type { Session } from './session.ts'

/** What the runner decides about one state's turn. */
export interface Turn extends Omit<Setting, 'context' | 'scope' | 'locate' | 'warn'> {
  /** Resolves when no parallel state is running. */
  quiet(): Promise<void>
}

/** Runs a state whose requisites are met, with its conditions, retries and the rest. Never throws. */
export function execute(chunk: Chunk, turn: Turn, session: Session): Promise<Ending> {
  const run = (): Promise<Ending> => findAndRun(chunk, turn, session)
  return session.intercept?.({ chunk, applies: turn.mode === 'apply' }, run) ?? run()
}

async function findAndRun(chunk: Chunk, turn: Turn, session: Session): Promise<Ending> {
  const name = functionOf(chunk)
  let definition: StateFunction
  try {
    definition = await findState(name, session.context)
  } catch (error) {
    return error instanceof BrineError ? unchanged(false, notFoundComment(name, chunk.sls, error)) : failure(error)
  }
  if (session.mock) return unchanged(true, 'Not called, mocked')
  const warnings = new Set<string>()
  try {
    const modifiers = bindArguments({ name, params: MODIFIERS }, modifiersIn(chunk.low), chunk.locate)
    const execution = new Execution(chunk, definition, modifiers, turn, session, (message) => warnings.add(message))
    return { ...(await execution.run()), warnings: [...warnings] }
  } catch (error) {
    return { ...failure(error), warnings: [...warnings] }
  }
}

class Execution {
  readonly #context: Context
  readonly #conditions: Conditions

  constructor(
    private readonly chunk: Chunk,
    private readonly definition: StateFunction,
    private readonly modifiers: Modifiers,
    private readonly turn: Turn,
    private readonly session: Session,
    private readonly warn: (message: string) => void,
  ) {
    const { opts, functions, saltenv } = session.context.environment
    const { runas } = modifiers
    this.#context = session.context.derive({
      saltenv: modifiers.saltenv ?? str(chunk.low.get('__env__') ?? saltenv),
      opts: turn.mode === 'predict' ? opts.copy().set('test', true) : opts,
      functions: runas === undefined || declares(definition, 'runas') ? functions : runningAs(runas, functions),
    })
    this.#conditions = new Conditions(chunk, modifiers, this.#context, warn)
  }

  async run(): Promise<Ending> {
    const { retry } = this.modifiers
    await this.#checkArguments()
    const attempt = () => this.#attempt().catch(failure)
    if (this.turn.mode !== 'apply') {
      const ending = await attempt()
      return retry ? { ...ending, comment: `${ending.comment}  ${describeRetry(retry)}` } : ending
    }
    const ending = await (retry ? retrying(retry, attempt, this.#context) : attempt())
    try {
      await this.#reload(ending)
      return ending
    } catch (error) {
      return { ...ending, result: false, comment: `${ending.comment}\n${failure(error).comment}` }
    }
  }

  async #checkArguments(): Promise<void> {
    const { chunk, definition } = this
    const faults = await misspeltLimits(definition, chunk, this.#context)
    const ignored = await ignoredRunas(definition, chunk)
    if (ignored?.fatal) faults.push({ reason: ignored.reason, location: chunk.locate('runas') })
    if (faults.length > 0) throw new BrineError('invalid', faults.map(describeProblem).join('\n'))
    // Warnings are wrapped when they are printed, which would garble an excerpt.
    for (const { reason, location } of unknownArguments(definition, chunk))
      this.warn(describeProblem({ reason, location: location && { file: location.file, line: location.line } }))
    if (ignored !== undefined) this.warn(ignored.reason)
  }

  async #attempt(): Promise<Ending> {
    const skipped = await this.#conditions.skip()
    if (skipped !== undefined) return skipped
    const { chunk, definition, turn, warn } = this
    const context = this.#context
    const low = await fillArguments(chunk.low, ownArguments(definition, chunk.low), context)
    const { runas } = this.modifiers
    if (runas && identityArgument(definition) === 'user') low.set('user', low.get('user') ?? runas)
    const setting = { ...turn, context, scope: await context.renderScope(), locate: chunk.locate, warn }
    const ending = await this.#underUmask(() => callFunction(definition, low, setting))
    return declares(definition, 'check_cmd') ? ending : this.#conditions.check(ending)
  }

  async #underUmask(work: () => Promise<Ending>): Promise<Ending> {
    const { umask } = this.modifiers
    if (umask === undefined || declares(this.definition, 'umask')) return work()
    // The umask is the whole process's.
    await this.turn.quiet()
    const before = process.umask(umask)
    return work().finally(() => process.umask(before))
  }

  async #reload({ changes }: Ending): Promise<void> {
    const { reload_grains, reload_pillar, reload_modules, force_reload_modules } = this.modifiers
    const { context } = this.session
    if (reload_grains) await context.agent.refreshGrains()
    if (reload_pillar) await this.session.reloadPillar()
    if (force_reload_modules || (changes.size > 0 && (reload_modules || reload_grains || reload_pillar))) {
      context.environment.functions.reload()
      context.environment.states.reload()
    }
  }
}

/** Whether the state sets the umask of the whole process, and so cannot run beside others. */
export async function needsProcessUmask(chunk: Chunk, context: Context): Promise<boolean> {
  if (!chunk.low.has('umask')) return false
  const definition = await findState(functionOf(chunk), context).catch(() => undefined)
  return definition !== undefined && !declares(definition, 'umask')
}

/** The last attempt's ending, with the comments of the earlier ones. */
async function retrying(retry: Retry, attempt: () => Promise<Ending>, context: Context): Promise<Ending> {
  const { attempts, interval, splay, until } = retry
  let history = ''
  for (let count = 1; ; count++) {
    const ending = await attempt()
    if (ending.result === until || count >= attempts) return { ...ending, comment: history + ending.comment }
    history += `Attempt ${count}: Returned a result of "${repr(ending.result)}", with the following comment: "${ending.comment}"\n`
    await sleep((interval + Math.random() * splay) * 1000)
    context.forgetFacts()
  }
}

function describeRetry({ attempts, interval, splay, until }: Retry): string {
  return (
    `The state would be retried every ${interval} seconds (with a splay of up to ${splay} seconds) ` +
    `a maximum of ${attempts} times or until a result of ${repr(until)} is returned`
  )
}
