import type { FleetAccess } from '../../../modules/api/agent.ts'
import { builtIn, type Provider } from '../../../modules/api/catalog.ts'
import { defineFunction, type ExecutionFunction } from '../../../modules/api/function.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { Exit } from '../../../shared/cli/exit.ts'
import { type Args, defaulted, keywords, required, rest } from '../../../shared/data/params/params.ts'
import { anything, dict, listOf, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Call } from '../../../shared/protocol/job.ts'
import { maskEvent } from '../../../shared/secrets/events.ts'
import { change, type Plan } from '../../../states/api/plan.ts'
import { defineState, type StateFunction } from '../../../states/api/state.ts'
import { fleetViewOf } from '../../control/client/fleet-view.ts'
import type { ActingCaller, RunnerAccess, RunnerCaller } from '../runner.ts'
import { callWheel } from '../wheel.ts'

export function onMaster(caller: RunnerCaller, runners: RunnerAccess): Record<string, StateFunction> {
  const runner = defineState({
    name: 'salt.runner',
    summary: 'Call a runner.',
    params: MASTER_CALL_PARAMS,
    plan: (args, { origin }) =>
      calling('Runner', args.name, async () => {
        const { value, status } = await runners.call(inEnvironment(masterCallOf(args), origin.saltenv, runners), caller)
        return { value, failed: status !== Exit.success || (value instanceof Dict && value.has('Error')) }
      }),
  })
  const wheel = defineState({
    name: 'salt.wheel',
    summary: 'Call a wheel function, such as `key.accept`.',
    params: MASTER_CALL_PARAMS,
    plan: (args) =>
      calling('Wheel', args.name, async () => ({
        value: await callWheel(masterCallOf(args), caller.master),
        failed: false,
      })),
  })
  return { runner, wheel }
}

function calling(kind: string, name: string, call: () => Promise<{ value: Value; failed: boolean }>): Plan {
  return change({
    comment: `${kind} function '${name}' would be executed.`,
    changes: {},
    async apply() {
      const { value, failed } = await call()
      return {
        failed,
        comment: `${kind} function '${name}' ${failed ? 'failed' : 'executed'}.`,
        changes: { return: value },
      }
    },
  })
}

/** A runner that takes `saltenv`, as another orchestration does, is given that of the state unless it has its own. */
function inEnvironment(call: Call, saltenv: string, { builtIn }: RunnerAccess): Call {
  const position = Object.keys(builtIn.get(call.fun)?.params ?? {}).indexOf('saltenv')
  return position < call.positional.length ? call : { ...call, named: Dict.of({ saltenv }).update(call.named) }
}

const MASTER_CALL_PARAMS = {
  name: required(text, 'The function.'),
  arg: defaulted(listOf(anything), [], 'Its positional arguments.'),
  kwarg: defaulted(dict, new Dict(), 'Its keyword arguments.'),
  kwargs: keywords('More keyword arguments.'),
}

function masterCallOf({ name, arg, kwarg, kwargs }: Args<typeof MASTER_CALL_PARAMS>): Call {
  return { fun: name, positional: arg, named: kwarg.copy().update(kwargs) }
}

/** What `salt[...]` has on the master alone. */
export function masterFunctions(caller: RunnerCaller, runners: RunnerAccess): Provider<ExecutionFunction> {
  const runner = defineFunction({
    name: 'saltutil.runner',
    summary: 'Call a runner.',
    params: MASTER_CALL_PARAMS,
    unsupported: ['full_return', 'jid'],
    effect: 'writes',
    async run(args, context) {
      const { value, status } = await runners.call(masterCallOf(args), caller)
      context.fail(status)
      return value
    },
  })
  const wheel = defineFunction({
    name: 'saltutil.wheel',
    summary: 'Call a wheel function.',
    params: { name: MASTER_CALL_PARAMS.name, args: rest('Its arguments.'), kwargs: keywords('Its keywords.') },
    effect: 'writes',
    run: ({ name, args, kwargs }) => callWheel({ fun: name, positional: args, named: kwargs }, caller.master),
  })
  return builtIn<ExecutionFunction>({ saltutil: async () => ({ runner, wheel }) })
}

export function masterFleetAccess({ master, depth, secrets }: ActingCaller): FleetAccess {
  return {
    async sendEvent(tag, data) {
      await master.ask('fireEvent', { depth, ...maskEvent(tag, data, secrets) })
    },
    readMine: (query) => master.ask('readMine', query),
    view: fleetViewOf(master),
    writeMine: () => Promise.reject(new BrineError('unsupported', 'only a minion can write to the mine')),
  }
}
