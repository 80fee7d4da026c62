import type { Subject } from '../../../../support/contract.ts'

/** One state on a masterless minion. */
export function stateOn(minion, fun, args, snapshot = () => null): Subject {
  return {
    state: fun,
    snapshot,
    async apply({ test }) {
      const { name, ...rest } = args
      const high = { [name]: { [fun]: Object.entries(rest).map(([key, value]) => ({ [key]: value })) } }
      const { plain } = await minion.run('state.high', [high], { test })
      if (typeof plain === 'string' || Array.isArray(plain)) throw new Error(String(plain))
      return Object.values(plain)[0]
    },
  }
}
