import { digest } from '../../../modules/pillar/assemble/layer.ts'
import { remember } from '../../../shared/base/collections/remember.ts'
import { decodeDict } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Call } from '../../../shared/protocol/job.ts'
import { MAX_ARGUMENT_BYTES } from '../../../shared/protocol/limits.ts'
import { VERDICT_KINDS, type Verdict } from '../../../states/plan/verdict.ts'
import { MasterClient } from '../../control/client/client.ts'
import { shownResult } from '../../display/outcomes.ts'
import { runOnFleet } from '../fleet-job.ts'
import type { RunnerCaller } from '../runner.ts'
import type { SentMinion, Setup } from './compile/tasks.ts'
import { eachAtOnce } from './external.ts'
import type { PlanThread } from './thread.ts'

const JOBS_AT_ONCE = 32
/** The rest is for the other arguments, and the list of secrets. */
const MAX_CARRIED_BYTES = 0.75 * MAX_ARGUMENT_BYTES
const MAX_REASON_LENGTH = 300

/** Has these minions compile both revisions themselves. Gives each one's verdict, or why there is none. */
export async function askMinions(
  minions: readonly SentMinion[],
  thread: PlanThread,
  { environments, pinned }: Pick<Setup, 'environments' | 'pinned'>,
  caller: RunnerCaller,
): Promise<Map<string, Verdict | string>> {
  const answers = new Map<string, Verdict | string>()
  const files = await thread.ask('fileOverlays', null)
  const patches = await thread.ask('pillarPatches', minions)
  const jobs = new Map<string, { call: Call; ids: string[] }>()
  for (const [index, patch] of patches.entries()) {
    const id = minions[index]?.id ?? ''
    if ('obstacle' in patch) answers.set(id, patch.obstacle)
    else if (files.length + patch.patches.length > MAX_CARRIED_BYTES)
      answers.set(id, 'too much differs from what is deployed for one job to carry')
    else {
      const named = Dict.of({ files, pillar: decodeDict(patch.patches), environment: environments.saltenv, ...pinned })
      const call = { fun: 'plan.compare', positional: [], named, secrets: patch.secrets }
      remember(jobs, digest(patch.patches), () => ({ call, ids: [] })).ids.push(id)
    }
  }

  const sender = { ...caller, master: inOwnRight(caller), secrets: undefined, program: undefined }
  await eachAtOnce([...jobs.values()], JOBS_AT_ONCE, async ({ call, ids }) => {
    const dispatch = { tgt: ids, tgt_type: 'list', timeout: undefined, batch: undefined, subset: undefined } as const
    for await (const outcome of runOnFleet(call, dispatch, sender))
      answers.set(outcome.minion, readVerdict(shownResult(outcome)))
  })
  return answers
}

/** The job runs the revisions' code as root on minions. A grant of the runner must not bring that with it. */
function inOwnRight({ master, config }: RunnerCaller): MasterClient {
  const user = master.onBehalfOf
  return user === undefined ? master : new MasterClient(config.paths, { ...user, delegated: false })
}

function readVerdict(result: Value): Verdict | string {
  const [given, details, key] = ['kind', 'details', 'key'].map((name) =>
    result instanceof Dict ? result.get(name) : null,
  )
  const kind = VERDICT_KINDS.find((each) => each === given)
  if (kind !== undefined && details instanceof Dict && typeof key === 'string') return { kind, details, key }
  return str(result).slice(0, MAX_REASON_LENGTH)
}
