import { nonBlankLines } from '../../../shared/base/text/lines.ts'
import { addVersion, type Inventory, type Offer, type Operation, type Refreshed } from '../system/manager.ts'

export const STATUS_FORMAT = `${['Status', 'Package', 'Architecture', 'Version'].map((field) => `\${${field}}`).join(' ')}\n`

/** Only triggers are left to run in the last two, and dpkg counts such a package as configured. */
const WHOLE = ['installed', 'triggers-pending', 'triggers-awaited']

/** Reads `dpkg-query --show` in `STATUS_FORMAT`. */
export function parseStatus(output: string, normalize: (name: string) => string): Inventory & { holds: Set<string> } {
  const status = {
    installed: new Map<string, string[]>(),
    remnants: new Map<string, string[]>(),
    holds: new Set<string>(),
  }
  for (const line of nonBlankLines(output)) {
    const [want, , state = '', bareName, architecture, version = ''] = line.split(' ')
    const name = normalize(`${bareName}:${architecture}`)
    if (want === 'hold') status.holds.add(name)
    if (state !== 'not-installed') addVersion(WHOLE.includes(state) ? status.installed : status.remnants, name, version)
  }
  return status
}

/** Reads `apt-cache policy`. */
export function parsePolicy(output: string): Map<string, Offer> {
  const offers = new Map<string, Offer>()
  for (const block of output.split(/^(?=\S)/m)) {
    const name = /^(\S+):\n/.exec(block)?.[1]
    const candidate = /^ {2}Candidate: ([^\s(]+)$/m.exec(block)?.[1]
    const versions = Array.from(block.matchAll(/^ (?:\*{3}| {3}) (\S+) -?\d+/gm), ([, version = '']) => version)
    if (name !== undefined && versions.length > 0) offers.set(name, { candidate, versions })
  }
  return offers
}

/** Reads what a simulated `apt-get` would install. */
export function parseSimulation(output: string): Map<string, string> {
  const installs = output.matchAll(/^Inst (\S+) (?:\[\S+\] )?\((\S+)/gm)
  return new Map(Array.from(installs, ([, name = '', version = '']) => [name, version]))
}

/** Reads all that a simulated `apt-get` would do. */
export function parseOperations(output: string, normalize: (name: string) => string): Operation[] {
  const removed = Array.from(output.matchAll(/^(?:Remv|Purg) (\S+)/gm), ([, name = '']) => name)
  return [
    ...removed.map((name) => ({ action: 'remove', name: normalize(name) }) as const),
    ...[...parseSimulation(output)].map(
      ([name, version]) => ({ action: 'replace', name: normalize(name), version }) as const,
    ),
  ]
}

/** Reads `apt-get update`. The last word on an index counts, since apt tries some more than once. */
export function parseUpdate(output: string): Refreshed {
  const reports = output.matchAll(/^(Get|Hit|Ign|Err):\d+ (.*?)(?: \[[^\]]*B\])?$/gm)
  const verbs = [...new Map(Array.from(reports, ([, verb, index = '']) => [index, verb]))]
  return {
    indexes: new Map(verbs.map(([index, verb]) => [index, verb === 'Hit' ? null : verb === 'Get'])),
    unreachable: verbs.filter(([, verb]) => verb === 'Err').map(([index]) => index),
  }
}
