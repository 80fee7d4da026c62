import { type LocalSetup, localMinion } from '../../support/local.ts'

/** A minion whose top file assigns the SLS `a`, which is `sls` unless the tree says otherwise. */
export function minionWith(sls: string, setup: LocalSetup = {}) {
  const minion = localMinion({ ...setup, states: { 'top.sls': "base: {'*': [a]}", 'a.sls': sls, ...setup.states } })

  /** Runs a function that runs states. `by` holds the results by ID, and `order` the IDs as they ran. */
  async function call(fun: string, positional = [], named = {}) {
    const { plain, retcode } = await minion.run(fun, positional, named)
    const refused = Array.isArray(plain) || typeof plain === 'string'
    const results = refused ? [] : Object.values(plain).sort((a, b) => a.__run_num__ - b.__run_num__)
    return {
      plain,
      retcode,
      errors: refused ? [plain].flat() : [],
      results,
      order: results.map((result) => result.__id__),
      by: Object.fromEntries(results.map((result) => [result.__id__, result])),
    }
  }

  return { ...minion, call, apply: (named = {}) => call('state.apply', ['a'], named) }
}

export function apply(sls: string, named = {}, setup: LocalSetup = {}) {
  return minionWith(sls, setup).apply(named)
}
