import { builtIn, type Provider } from '../../../modules/api/catalog.ts'
import type { Context } from '../../../modules/api/context.ts'
import { currentUser } from '../../../shared/base/current-user.ts'
import { BrineError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { encodeValue } from '../../../shared/data/values/codec.ts'
import { fromPlain, type Plain } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { MAX_EVENT_BYTES } from '../../../shared/protocol/limits.ts'
import { makePrivateDirectory } from '../../../shared/system/files/private-files.ts'
import { couldBeSeveralValues } from '../../../shared/templates/render/printed-values.ts'
import type { StateFunction } from '../../../states/api/state.ts'
import { resultsOf } from '../../../states/commands/running.ts'
import { compileOrRefuse, orMessages, Tree } from '../../../states/commands/tree.ts'
import type { SessionRequest } from '../../../states/run/session.ts'
import { currentGit } from '../git-snapshot.ts'
import { guardOrchestration } from '../printed-arguments.ts'
import type { RunnerAccess, RunnerCaller } from '../runner.ts'
import { acting } from '../runner.ts'
import { onMaster } from './on-master.ts'
import { onMinions } from './on-minions.ts'
import { compileOnce, journalSteps } from './resume.ts'
import { withRuntime } from './runtime.ts'
import { EventWatches, waitForEvent } from './wait-for-event.ts'

export interface Orchestration extends SessionRequest {
  readonly mods: readonly string[]
  readonly exclude?: readonly Value[]
}

export interface OrchestrationResult {
  /** The state results, or what kept them from compiling, under the master's id. */
  readonly data: Dict
  readonly retcode: number
}

export async function runOrchestration(
  request: Orchestration,
  outer: RunnerCaller,
  runners: RunnerAccess,
): Promise<OrchestrationResult> {
  const caller = { ...acting(outer), snapshot: await snapshotOf(outer) }
  if (request.mods.length === 0)
    throw new BrineError('invalid', 'state.orchestrate was given an empty list of SLS names')
  const watches = new EventWatches(caller)
  return withRuntime(
    caller,
    runners,
    async ({ context, id, jid, dataDirectory, secrets }) => {
      if (!request.test) await watches.begin()
      secrets.addUnderKeys(request.pillar ?? null)
      // A reactor may act on these events, and a dry run must set nothing off.
      // The API fires them itself for a runner that it calls, under the id that it gave its client.
      const isAnnounced = caller.master.onBehalfOf !== undefined && caller.nesting === 1
      const announce = request.test || isAnnounced ? async () => {} : announcer(jid, request, caller)
      await makePrivateDirectory(dataDirectory)
      await announce('new', new Dict())
      const results = await orMessages(context, () => apply(request, context, caller, runners))
      const result = {
        data: new Dict([[id, secrets.mask(fromPlain(results))]]),
        retcode: context.retcode === 0 ? 0 : 1,
      }
      const whole = fromPlain({ ...result, outputter: 'highstate' })
      const announced = encodeValue(whole).length < MAX_EVENT_BYTES / 2 ? whole : Dict.of({ retcode: result.retcode })
      await announce('ret', Dict.of({ success: result.retcode === 0, return: announced })).catch((error: unknown) =>
        caller.log.warning(`cannot fire the event for the end of the orchestration: ${messageOf(error)}`),
      )
      return result
    },
    [saltStates(caller, runners, watches)],
  )
}

/** A resumed orchestration stays on the commits that it began with. */
async function snapshotOf(caller: RunnerCaller): Promise<string | undefined> {
  const run = async (): Promise<Value> => (await currentGit(caller))?.snapshot.name ?? null
  const name = await (caller.job?.journal.step({ name: 'snapshot', matchBy: 'order', run }) ?? run())
  return typeof name === 'string' ? name : undefined
}

async function apply(
  request: Orchestration,
  context: Context,
  caller: RunnerCaller,
  runners: RunnerAccess,
): Promise<Plain> {
  const { job, depth } = caller
  const opened = (await Tree.open(request, context)).session
  // What a reaction passes may be an event's text, which must not add states or arguments of its own.
  const printsValues = depth > 0 && couldBeSeveralValues(request.pillar ?? null)
  const tree = new Tree({
    ...opened,
    scope: { ...opened.scope, printsValues, beforeRestoring: guardOrchestration },
    intercept: job && journalSteps(job, runners),
  })
  const compile = async () => compileOrRefuse(await tree.render(request.mods), request.exclude)
  const state = await (job === undefined ? compile() : compileOnce(job, compile))
  return resultsOf(state, tree, context)
}

/** Fires `salt/run/JID/new` and `ret`. They leave out `pillar`, which is where secrets are passed. */
function announcer(jid: string, { mods }: Orchestration, { master, depth }: RunnerCaller) {
  const user = master.onBehalfOf?.user ?? currentUser()
  const common = Dict.of({ fun: 'runner.state.orchestrate', fun_args: [mods.join()], jid, user })
  return async (stage: 'new' | 'ret', fields: Dict): Promise<void> => {
    await master.ask('fireEvent', {
      tag: `salt/run/${jid}/${stage}`,
      depth,
      data: encodeValue(common.copy().update(fields)),
    })
  }
}

/** The `salt` states of one orchestration. */
function saltStates(caller: RunnerCaller, runners: RunnerAccess, watches: EventWatches): Provider<StateFunction> {
  return builtIn<StateFunction>({
    salt: async () => ({ ...onMinions(caller), ...onMaster(caller, runners), waitForEvent: waitForEvent(watches) }),
  })
}
