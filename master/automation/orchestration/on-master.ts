import { Exit } from '../../../shared/cli/exit.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Call } from '../../../shared/protocol/job.ts'
import { change, type Plan } from '../../../states/api/plan.ts'
import { defineState, type StateFunction } from '../../../states/api/state.ts'
import type { RunnerAccess, RunnerCaller } from '../runner.ts'
import { callWheel } from '../wheel.ts'
import { MASTER_CALL_PARAMS, masterCallOf } from './master-functions.ts'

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
