import { isDeepStrictEqual } from 'node:util'
import { remember } from '../../../shared/base/collections/remember.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { bareLines } from '../../../shared/base/text/lines.ts'
import { defaulted, required } from '../../../shared/data/params/params.ts'
import { oneOf } from '../../../shared/data/params/types.ts'
import { word } from '../../api/argument-types.ts'
import { defineBackend } from '../../api/backend.ts'
import { hostFiles } from '../../files/backend.ts'
import { runChecked, runTool } from '../../process/run-tool.ts'
import { which } from '../../process/which.ts'
import { editText, readText } from '../configured-file.ts'

export type Family = 'ipv4' | 'ipv6'

export interface Table {
  readonly family: Family
  readonly table: string
}

export interface Chain {
  /** Undefined for a chain that is not built in. */
  readonly policy: string | undefined
  /** As iptables prints them. */
  readonly rules: string[]
}

export const TABLE_PARAM = defaulted(word, 'filter', 'The table.')
export const FAMILY_PARAM = defaulted(oneOf('ipv4', 'ipv6'), 'ipv4', 'The version of IP.')
export const CHAIN_PARAM = required(word, 'The chain.')

/** By `os_family`, for IPv4 and for IPv6. */
const SAVED_RULES = new Map([
  ['Debian', ['/etc/iptables/rules.v4', '/etc/iptables/rules.v6']],
  ['RedHat', ['/etc/sysconfig/iptables', '/etc/sysconfig/ip6tables']],
  ['Arch', ['/etc/iptables/iptables.rules', '/etc/iptables/ip6tables.rules']],
  ['Alpine', ['/etc/iptables/rules-save', '/etc/iptables/rules6-save']],
])

const LOCK_WAIT_SECONDS = '60'

/** Reads one table, from `iptables -S` or from iptables-save. */
function parseChains(listing: string): Map<string, Chain> {
  const chains = new Map<string, Chain>()
  for (const line of bareLines(listing)) {
    const [, action, name = '', policy] = /^(-[PNA] |:)(\S+)(?: ([A-Z]+))?/.exec(line) ?? []
    if (action === '-A ') chains.get(name)?.rules.push(line)
    else if (action !== undefined) chains.set(name, { policy, rules: [] })
  }
  return chains
}

/** A negative position counts from the end: -1 is just before the last rule. */
export function ruleNumber(position: number, chain: Chain | undefined): string {
  return String(position < 0 ? Math.max(1, (chain?.rules.length ?? 0) + position + 1) : position)
}

function programOf(family: Family): string {
  return family === 'ipv4' ? 'iptables' : 'ip6tables'
}

function command({ family, table }: Table, args: readonly string[]) {
  return [programOf(family), '--wait', LOCK_WAIT_SECONDS, '-t', table, ...args] as const
}

export const firewall = defineBackend((context) => {
  const files = context.use(hostFiles)
  const tables = new Map<string, Promise<Map<string, Chain>>>()

  function savedRulesPath(family: Family): string {
    const path = SAVED_RULES.get(String(context.grains.get('os_family')))?.[family === 'ipv4' ? 0 : 1]
    if (path === undefined)
      throw new BrineError('unsupported', 'This system has no usual file for saved rules: name one')
    return path
  }

  function chains(table: Table): Promise<Map<string, Chain>> {
    const key = `${table.family} ${table.table}`
    return remember(tables, key, () => runChecked(command(table, ['-S'])).then(parseChains))
  }

  return {
    read: {
      isInstalled: (family: Family) => which(programOf(family)) !== undefined,
      chains,
      /** Text is what iptables has against the rule, such as a target that does not exist. */
      async check(table: Table, chain: string, rule: readonly string[]): Promise<boolean | string> {
        const { status, stderr } = await runTool(command(table, ['-C', chain, ...rule]))
        return status === 0 || (status !== 1 && (stderr.trim().split('\nTry `', 1)[0] ?? ''))
      },
      async isSaved(table: Table, chain: string, path = savedRulesPath(table.family)): Promise<boolean> {
        const section = (await readText(files.read, path))
          .split(/^\*/m)
          .find((each) => each.startsWith(`${table.table}\n`))
        return isDeepStrictEqual(parseChains(section ?? '').get(chain), (await chains(table)).get(chain))
      },
    },
    write: {
      run: (table: Table, ...args: string[]) => runChecked(command(table, args)).finally(() => tables.clear()),
      /** Gives the path. */
      async save(family: Family, path = savedRulesPath(family)): Promise<string> {
        const rules = await runChecked([`${programOf(family)}-save`])
        await editText(files, path, () => rules)
        return path
      },
    },
    forget: () => tables.clear(),
  }
})
