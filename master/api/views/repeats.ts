import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { isCompound } from '../../../shared/protocol/compound.ts'
import { type Call, decodeArguments, encodeArguments } from '../../../shared/protocol/job.ts'
import { MASK } from '../../../shared/secrets/mask.ts'
import type { TargetExpression, TargetType } from '../../../shared/targeting/target-types.ts'
import { callOf } from '../../automation/fleet-job.ts'
import type { MasterClient } from '../../control/client/client.ts'
import type { Submission } from '../../control/protocol/messages.ts'
import { rolloutAgain } from '../../core/jobs/submit.ts'
import { argumentList } from '../../core/shown-arguments.ts'
import { type Delivery, type JobRecord, ON_MASTER } from '../../core/store.ts'
import { asDryRun, asRealRun, wordsOf, wordsOfCheck } from './calls.ts'

/** What is to differ from the stored job. */
export interface Edits {
  readonly target?: TargetExpression
  readonly fun?: string
  readonly words?: readonly string[]
  readonly test: boolean
}

/** `own` has the master's rights, and so also finds the minions that `user` may not see. */
type Masters = Readonly<Record<'own' | 'user', MasterClient>>

/** Why a job is not sent again, if it is not. */
export function whyNotRepeated({ jid, fun, user, targetType, args }: JobRecord): string | undefined {
  if (targetType === ON_MASTER) return `job ${jid} ran on the master. Run it again with brine-run`
  if (isCompound(fun)) return `job ${jid} has several functions. Run it again with brine`
  // Its function and arguments are a minion's word, and must not come to run with an operator's rights.
  const isMinions = user.startsWith('minion:') || decodeArguments(args).peer !== undefined
  return isMinions ? `job ${jid} was begun by a minion, so it is not sent again` : undefined
}

export function haveSameIds(some: readonly string[], others: readonly string[]): boolean {
  const ids = new Set(some)
  return ids.size === others.length && others.every((id) => ids.has(id))
}

/** A stored job, to be sent again. Whatever is not edited is taken from the store, and never from how it is printed. */
export class Repeat {
  /** For a dry run, the call that applies it. */
  readonly call: Call
  /** Its arguments as they would be typed, masked. */
  readonly words: readonly string[]
  readonly minions: readonly string[]

  constructor(
    private readonly job: JobRecord,
    deliveries: readonly Delivery[],
    private readonly masters: Masters,
    private readonly secretKeys: readonly string[],
  ) {
    const refusal = whyNotRepeated(job)
    if (refusal !== undefined) throw new BrineError('invalid', refusal)
    this.call = asRealRun({ fun: job.fun, ...decodeArguments(job.args) })
    this.words = wordsOf(argumentList({ fun: this.call.fun, args: encodeArguments(this.call) }, secretKeys))
    this.minions = deliveries.map(({ minion }) => minion)
  }

  /**
   * The job goes to the same minions. Its own target says so only if that matches just those now, which it does not after
   * `--subset`, or once the fleet has changed.
   */
  async target(): Promise<TargetExpression> {
    const own = { target: this.job.target, targetType: this.job.targetType as TargetType }
    const matched = await this.#matches(own).catch((error: unknown) => {
      // The nodegroup is gone, or this user may not target by pillar.
      if (error instanceof BrineError && error.code !== 'unavailable') return []
      throw error
    })
    return haveSameIds(matched, this.minions) ? own : { target: this.minions.join(), targetType: 'list' }
  }

  async submission(edits: Edits): Promise<Submission> {
    const target = edits.target ?? (await this.target())
    const real = await this.#callWith(edits)
    const call = edits.test ? asDryRun(real) : real
    if (call === undefined) throw new BrineError('invalid', `${real.fun} has no dry run`)
    // These are of that one sending. All else that the job was stored with is kept.
    const { jid, user, createdAt, expiresAt, lenient, snapshot, cause, once, rollout, ...kept } = this.job
    return {
      ...kept,
      ...target,
      fun: call.fun,
      args: encodeArguments(call),
      metadata: cause?.metadata,
      ttlMs: lenient ? undefined : expiresAt - createdAt,
      rollout: rollout && rolloutAgain(rollout, this.minions),
    }
  }

  async #matches(target: TargetExpression): Promise<string[]> {
    // This refuses a target that the user may not have resolved.
    await this.masters.user.ask('minions', target)
    return (await this.masters.own.ask('minions', target)).minions.map(({ id }) => id)
  }

  /** A stored secret goes only where it has been, in the same call. In any other, its sender could have it shown. */
  async #callWith({ target, fun = this.call.fun, words = this.words }: Edits): Promise<Call> {
    const { call } = this
    const isSameCall = fun === call.fun && JSON.stringify(words) === JSON.stringify(this.words)
    const had = new Set(this.minions)
    const isWithin = target === undefined || (await this.#matches(target)).every((id) => had.has(id))
    if (isSameCall && isWithin) return call
    const check = isWithin ? [] : (wordsOfCheck(this.job.rollout, this.secretKeys) ?? [])
    if ([...words, ...check].some((word) => word.includes(MASK)))
      throw new BrineError(
        'invalid',
        'a masked secret is sent again only in the same call to the same minions; type it in again',
      )
    const stored = [
      ...call.positional.map((value) => ({ positional: [value], named: new Dict() })),
      ...Array.from(call.named, (entry) => ({ positional: [], named: new Dict([entry]) })),
    ]
    const unedited = new Map(this.words.map((word, index) => [word, stored[index]]))
    const parts = words.map((word) => unedited.get(word) ?? callOf(fun, { arg: [word], kwarg: new Dict() }, 'parsed'))
    const named = new Dict(parts.flatMap((part) => [...part.named]))
    return { fun, positional: parts.flatMap((part) => part.positional), named }
  }
}
