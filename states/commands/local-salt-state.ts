import { builtIn, Catalog } from '../../modules/api/catalog.ts'
import type { Context } from '../../modules/api/context.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { bind } from '../../shared/data/params/bind.ts'
import { type Args, ifGiven, optional, required } from '../../shared/data/params/params.ts'
import { flag, text } from '../../shared/data/params/types.ts'
import { isTruthy } from '../../shared/data/values/compare.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { asItems } from '../../shared/data/values/value.ts'
import type { Outcome } from '../api/plan.ts'
import type { OpaqueState, StateFunction } from '../api/state.ts'
import { ownArguments } from '../run/arguments.ts'
import { APPLY_PARAMS, names } from './params.ts'
import { withoutUneventful } from './running.ts'

const { saltenv, pillarenv, pillar, exclude, queue, concurrent } = APPLY_PARAMS

const PARAMS = {
  name: required(text, 'Only a label.'),
  tgt: ifGiven('Has no effect: the target is this minion.'),
  tgt_type: ifGiven('The same.'),
  highstate: optional(flag, 'Run a highstate.'),
  top: optional(text, 'Run a highstate from this top file.'),
  sls: optional(names, 'Apply these SLS files.'),
  test: optional(flag, 'Make it a dry run, even if the orchestration is a real one.'),
  ...{ saltenv, pillarenv, pillar, exclude, queue, concurrent },
}

/** The context of a masterless orchestration: that of `minion`, with a `salt.state` that runs states in it. */
export function orchestrating(minion: Context): Context {
  const state: OpaqueState = {
    name: 'salt.state',
    summary: 'Apply states on this minion, rendered only now.',
    params: PARAMS,
    run(low, { opts }) {
      const args = bind({ ...state, params: PARAMS }, [], ownArguments(state, low), () => {})
      return applyHere({ ...args, test: isTruthy(opts.get('test')) || args.test }, minion.derive())
    },
  }
  const { states } = minion.environment
  const usual = { moduleNames: () => states.moduleNames(), load: (module: string) => states.inModule(module) }
  return minion.derive({
    states: new Catalog([usual, builtIn<StateFunction>({ salt: async () => ({ state }) })]),
    // The runs within keep the triggers of this minion, and would take the orchestration's for their own.
    opts: minion.opts.copy().set('state_remember_triggers', false),
  })
}

async function applyHere(args: Args<typeof PARAMS>, context: Context): Promise<Outcome> {
  const { name, tgt, tgt_type, highstate, top, sls, ...passedOn } = args
  const [fun, ...positional] = callOf(args)
  const results = await context.invoke(fun, positional, Dict.of(passedOn))
  const id = str(context.opts.get('id') ?? '')
  const isNotable = !(results instanceof Dict) || withoutUneventful(results).size > 0
  const changes = isNotable ? { out: 'highstate', ret: new Map([[id, results]]) } : {}
  if (context.retcode !== 0) {
    const refusal = results instanceof Dict ? [] : asItems(results).map(str)
    return { result: false, changes, comment: [`Run failed on minions: ${id}`, ...refusal].join('\n') }
  }
  const comment = `States ran successfully. ${isNotable ? 'Updating' : 'No changes made to'} ${id}.`
  return { result: args.test && isNotable ? null : true, changes, comment }
}

function callOf({ highstate, top, sls }: Args<typeof PARAMS>): [fun: string, ...positional: string[]] {
  if (highstate) return ['state.highstate']
  if (top) return ['state.top', top]
  if (sls?.length) return ['state.sls', sls.join()]
  throw new BrineError('invalid', 'No highstate or sls specified, no execution made')
}
