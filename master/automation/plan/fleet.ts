import { availableParallelism } from 'node:os'
import { remember } from '../../../shared/base/collections/remember.ts'
import { decodeDict } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { type Verdict, verdictOf } from '../../../states/plan/verdict.ts'
import type { RunnerCaller } from '../runner.ts'
import type { SentMinion, Setup, Work } from './compile/tasks.ts'
import { withExternalData } from './external.ts'
import { askMinions } from './live.ts'
import { PlanThread } from './thread.ts'

export type StoredMinion = Omit<SentMinion, 'external'>

export interface Terms {
  readonly live: boolean
  /** In seconds. */
  readonly renderTimeout: number
}

/** A second thread has caches of its own to fill, which pays only from here on. */
const MINIONS_FOR_TWO_THREADS = 500
const MINIONS_PER_BATCH = 100

/** Gives a verdict on each of these minions, which all use the same environments. `signal` ends the work. */
export async function judgeMinions(
  minions: readonly StoredMinion[],
  setup: Setup,
  { live, renderTimeout }: Terms,
  caller: RunnerCaller,
  signal: AbortSignal,
): Promise<{ verdicts: Map<string, Verdict>; work: Work[] }> {
  signal.throwIfAborted()
  const newThread = (): PlanThread => new PlanThread(setup, renderTimeout * 1000)
  const first = newThread()
  const threads =
    minions.length >= MINIONS_FOR_TWO_THREADS && availableParallelism() > 1 ? [first, newThread()] : [first]
  const close = () => Promise.all(threads.map((thread) => thread.close()))
  signal.addEventListener('abort', close)

  const verdicts = new Map<string, Verdict>()
  const askable: SentMinion[] = []
  const waiting = [...minions]
  async function judgeIn(thread: PlanThread): Promise<Work> {
    while (waiting.length > 0) {
      const batch = await withExternalData(waiting.splice(0, MINIONS_PER_BATCH), caller.config, setup)
      const sent = await thread.ask('judge', batch)
      // Only the first minion of a group is shown, and a batch is in the order of the ids.
      const distinct = new Map<string, Verdict>()
      for (const { id, kind, key, details } of sent)
        verdicts.set(
          id,
          remember(distinct, key, () => ({ kind, key, details: decodeDict(details) })),
        )
      askable.push(...batch.filter((_minion, index) => sent[index]?.needsHost))
    }
    return thread.ask('work', null)
  }
  try {
    const work = await Promise.all(threads.map(judgeIn))
    for (const [id, answer] of live && askable.length > 0 ? await askMinions(askable, first, setup, caller) : []) {
      const calls = verdicts.get(id)?.details ?? new Dict()
      verdicts.set(id, typeof answer === 'string' ? verdictOf('unknown', calls.copy().set('note', answer)) : answer)
    }
    return { verdicts, work }
  } finally {
    signal.removeEventListener('abort', close)
    await close()
  }
}
