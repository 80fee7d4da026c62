import { backgroundEntries, beaconSettings } from '../../modules/agent/background-entries.ts'
import type { Context } from '../../modules/api/context.ts'
import { BrineError, unlessRefused } from '../../shared/base/errors/brine-error.ts'
import type { SourceLocation } from '../../shared/base/errors/source-error.ts'
import { INSTALL_SALT, saltPythonOf } from '../../shared/config/python-options.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { asItems, type Value } from '../../shared/data/values/value.ts'
import { parseEntry } from '../../shared/schedule/entry.ts'
import { type Finding, lookUp } from './finding.ts'

/** Finds where an entry of `schedule`, `mine_functions` or `beacons` is written. */
export type LocateEntry = (option: string, name: string) => SourceLocation | undefined

/** Checks what a minion does unasked, by its configuration and its pillar. */
export async function checkBackground(context: Context, locate: LocateEntry = () => undefined): Promise<Finding[]> {
  const pillar = await context.pillar()
  const findings: Finding[] = []
  for (const [option, check] of CHECKS) {
    for (const [key, spec] of backgroundEntries(option, context.opts, pillar)) {
      const name = str(key)
      // Salt keeps a switch, and its own housekeeping, among the entries.
      if (name === 'enabled' || name.startsWith('__')) continue
      for (const finding of await check(name, spec, context))
        findings.push({ ...finding, reason: `${option}:${name}: ${finding.reason}`, location: locate(option, name) })
    }
  }
  return findings
}

type Check = (name: string, spec: Value, context: Context) => Promise<Finding[]>

const nowhere = () => undefined

const scheduled: Check = async (name, spec, context) => {
  const fun = spec instanceof Dict ? spec.get('function') : undefined
  const findings = fun === undefined ? [] : await lookUp({ kind: 'function', name: str(fun) }, context, nowhere)
  try {
    const { returners } = parseEntry(name, spec)
    for (const returner of saltPythonOf(context.opts) === undefined ? returners.names : [])
      findings.push({
        reason: `for the returner '${returner}', ${INSTALL_SALT}`,
        lacks: { kind: 'returner', name: returner },
      })
  } catch (error) {
    if (!(error instanceof BrineError)) throw error
    findings.push({ reason: error.message })
  }
  return findings
}

const mined: Check = (name, spec, context) => {
  const aliased = asItems(spec ?? []).find((item) => item instanceof Dict && item.has('mine_function'))
  const fun = aliased instanceof Dict ? str(aliased.get('mine_function') ?? name) : name
  return lookUp({ kind: 'function', name: fun }, context, nowhere)
}

const watched: Check = (name, spec, context) => {
  const kind = unlessRefused(() => beaconSettings(spec))?.get('beacon_module') ?? name
  return lookUp({ kind: 'beacon', name: str(kind) }, context, nowhere)
}

const CHECKS = [
  ['schedule', scheduled],
  ['mine_functions', mined],
  ['beacons', watched],
] as const
