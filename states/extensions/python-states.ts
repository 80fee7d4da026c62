import type { Context } from '../../modules/api/context.ts'
import type { Declaration } from '../../modules/api/function.ts'
import type { PythonModules } from '../../modules/extensions/bridge/python-modules.ts'
import type { CallScope } from '../../modules/extensions/bridge/questions.ts'
import { field } from '../../modules/extensions/bridge/wire.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { dict, listOf, readAs, text } from '../../shared/data/params/types.ts'
import { isTruthy } from '../../shared/data/values/compare.ts'
import { fromPlain } from '../../shared/data/values/convert.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'
import type { Outcome } from '../api/plan.ts'
import type { OpaqueState } from '../api/state.ts'

export function pythonStates(python: PythonModules, declarations: readonly Declaration[]): OpaqueState[] {
  const watcher = declarations.find(({ name }) => name.endsWith('.mod_watch'))
  return declarations.map((declaration) => ({
    ...declaration,
    run: (...call) => runState(python, declaration.name, ...call),
    react:
      watcher &&
      ((low, ...rest) => {
        const watchLow = low.copy().set('sfun', declaration.name.slice(declaration.name.indexOf('.') + 1))
        return runState(python, watcher.name, watchLow.set('fun', 'mod_watch'), ...rest)
      }),
  }))
}

async function runState(
  python: PythonModules,
  name: string,
  low: Dict,
  context: Context,
  lowstate: readonly Dict[],
  running?: Dict,
): Promise<Outcome> {
  const state: CallScope['state'] = {
    low,
    lowstate,
    running,
    callState: (...call) => callFromPython(...call, low, lowstate),
  }
  const reply = readAs(dict, await python.request('state', { name }, { context, state }), 'a state result')
  const result = reply.get('result')
  return {
    result: result === null ? null : isTruthy(result),
    comment: field(reply, 'comment', text),
    changes: field(reply, 'changes', dict),
    warnings: field(reply, 'warnings', listOf(text)),
    ranIn: field(reply, 'ran_in', text) || undefined,
  }
}

/** `__states__['file.managed'](...)`: one state function, run as if it were declared where its caller is. */
async function callFromPython(
  name: string,
  positional: readonly Value[],
  named: Dict,
  context: Context,
  callerLow: Dict,
  lowstate: readonly Dict[],
): Promise<Value> {
  const { callState, findState } = await import('../run/call-state.ts')
  // Brine declares a state's arguments in an order of its own, so only the first is sure to mean what it does in Salt.
  if (positional.length > 1) throw new BrineError('unsupported', `give ${name} all arguments but 'name' by keyword`)
  const [state, fun] = name.split('.')
  const origin = [...callerLow].filter(([key]) => key === '__id__' || key === '__sls__' || key === '__env__')
  const low = Dict.of({ state, fun, name: positional[0] }).update(origin).update(named)
  const { result, changes = {}, comment } = await callState(await findState(name, context), low, context, lowstate)
  return fromPlain({ name: low.get('name'), result, changes, comment })
}
