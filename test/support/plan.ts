import { startRunner } from '../../master/automation/runners/call.ts'
import { loadMasterConfig } from '../../master/core/config.ts'
import type { Master } from '../../scripts/fleet/fleet.ts'
import { dumpJson } from '../../shared/data/json/dump.ts'
import { fromPlain } from '../../shared/data/values/convert.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { silentLogger } from '../../shared/system/log/logger.ts'
import { type Files, scratch } from './scratch.ts'

/** A checkout that holds `base`, with `edits` over it. An edit of null removes a file. */
export function checkout(base: Files, edits: Record<string, string | Uint8Array | null> = {}): string {
  return scratch(Object.fromEntries(Object.entries({ ...base, ...edits }).filter(([, text]) => text !== null)))
}

/** `state.plan`, without the cost of starting a command. */
export async function plan(master: Master, args: Record<string, string | number | boolean>) {
  const caller = { config: loadMasterConfig(master.folder), master: master.client, log: silentLogger, depth: 0 }
  const named = new Dict(Object.entries(args).map(([name, value]) => [name, fromPlain(value)]))
  const { value, status, text } = await startRunner({ fun: 'state.plan', positional: [], named }, caller)
  return { ...JSON.parse(dumpJson(value)), status, text }
}

/** Which minions are of each kind, leaving out the kinds that have none. */
export function kinds(result) {
  const lists = ['changed', 'broken', 'unknown'].map((kind) => [
    kind,
    result[kind].flatMap(({ minions }) => minions).sort(),
  ])
  return Object.fromEntries([['unchanged', result.unchanged], ...lists].filter(([, ids]) => ids.length > 0))
}
