import { join } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { refine, text } from '../../../shared/data/params/types.ts'
import { defineBackend } from '../../api/backend.ts'
import { hostFiles } from '../../files/backend.ts'
import { runChecked } from '../../process/run-tool.ts'
import { editText } from '../configured-file.ts'
import { ruleText } from './rule.ts'

const FAMILIES = new Map([
  ['ipv4', 'ip'],
  ['ip4', 'ip'],
  ['ipv6', 'ip6'],
  ...['ip', 'ip6', 'inet', 'arp', 'bridge', 'netdev'].map((name) => [name, name] as const),
])

export const identifier = refine(text, 'a name of letters, digits and _./-', (name) =>
  /^[A-Za-z_.][\w./-]*$/.test(name) ? name : undefined,
)

export const FAMILY = defaulted(
  refine(text, `one of ${[...FAMILIES.keys()].join(', ')}`, (name) => FAMILIES.get(name)),
  'ipv4',
  'The family of the table.',
)
export const TABLE = defaulted(identifier, 'filter', 'The table.')
export const CHAIN = required(identifier, 'The chain.')
export const POLICY = required(
  refine(text, 'accept or drop', (policy) => /^(accept|drop)$/.exec(policy.toLowerCase())?.[0]),
  'What happens to a packet that no rule decides.',
)
export const HOOK = {
  table_type: optional(identifier, 'For a base chain: `filter`, `nat` or `route`.'),
  hook: optional(identifier, 'For a base chain, such as `input`.'),
  priority: optional(ruleText, 'For a base chain: a number, or a name such as `filter`.'),
}

export interface Table {
  readonly family: string
  readonly table: string
}

export interface Chain extends Table {
  readonly chain: string
}

interface Hook {
  readonly table_type?: string
  readonly hook?: string
  readonly priority?: string
}

/** What makes a chain a base chain, or nothing. */
export function hookClause({ table_type, hook, priority }: Hook): string {
  const given = [table_type, hook, priority].filter((each) => each !== undefined)
  if (given.length === 0) return ''
  if (given.length < 3) throw new BrineError('invalid', 'Table_type, hook, and priority required.')
  return `{ type ${table_type} hook ${hook} priority ${priority}; }`
}

export const tableName = ({ family, table }: Table) => `${family} ${table}`
export const chainName = (chain: Chain) => `${tableName(chain)} ${chain.chain}`

const LISTING = ['--stateless', '--terse', '--handle']
const nft = (command: string, ...flags: string[]) => runChecked(['nft', ...flags, '--', command])

function rulesIn(listing: string) {
  return Array.from(listing.matchAll(/^\t\t(.*) # handle (\d+)$/gm), ([, text = '', handle]) => ({
    text,
    handle: Number(handle),
  }))
}

function chainsIn(listing: string) {
  const blocks = listing.matchAll(/^\tchain (\S+) \{.*?^\t\}/gms)
  return new Map(
    Array.from(blocks, ([body, name = '']) => [
      name,
      { policy: /^\t\ttype .* policy (\w+);/m.exec(body)?.[1], rules: rulesIn(body) },
    ]),
  )
}

async function tableNames(family: string): Promise<string[]> {
  return Array.from((await nft(`list tables ${family}`)).matchAll(/^table \S+ (\S+)/gm), ([, name = '']) => name)
}

/** Undefined if there is no such table. */
async function openTable(table: Table) {
  if (!(await tableNames(table.family)).includes(table.table)) return undefined
  const listing = await nft(`list table ${tableName(table)}`, ...LISTING)
  const chains = chainsIn(listing)

  /**
   * nft lists a rule in its own words, with sets sorted and names resolved. To learn those, the rule is added to an
   * empty copy of the table, in a network namespace that lasts only for this.
   */
  async function asListed(chain: string, rule: string): Promise<string | undefined> {
    const objects = listing.match(/^\t(?:set|map|counter|quota|limit) \S+ \{.*?^\t\}/gms) ?? []
    const body = [...Array.from(chains.keys(), (name) => `chain ${name} {\n}`), ...objects].join('\n')
    const name = chainName({ ...table, chain })
    const stdin = `table ${tableName(table)} {\n${body}\n}\nadd rule ${name} ${rule}\n`
    // nft opens /dev/stdin, which must be a real pipe for that.
    const script = `cat | nft -f - && nft ${LISTING.join(' ')} "list chain $1"`
    return rulesIn(await runChecked(['unshare', '--net', 'sh', '-c', script, 'sh', name], { stdin }))[0]?.text
  }

  return {
    chains,
    /** Of the rules in a chain that mean the same as this one. Throws if nft refuses it. */
    async handlesOf(chain: string, rule: string): Promise<number[]> {
      const listed = await asListed(chain, rule)
      return (chains.get(chain)?.rules ?? []).filter(({ text }) => text === listed).map(({ handle }) => handle)
    },
  }
}

export const nftables = defineBackend((context) => {
  const files = context.use(hostFiles)
  return {
    read: {
      tableNames,
      table: openTable,
      show: (table: Table) => nft(`list table ${tableName(table)}`, '--numeric'),
    },
    write: {
      run: (command: string) => nft(command),
      /** Saves all families, as Salt does, and gives the text. */
      async save(path = '/etc/nftables'): Promise<string> {
        const rules = `#! nft -f\n\n${await nft('list ruleset', '--stateless')}`
        await editText(files, files.read.isDirectory(path) ? join(path, 'salt-all-in-one.nft') : path, () => rules)
        return rules
      },
    },
  }
})

/** `position` is the handle of the rule that the new one goes before. Without it, that is the first. */
export function insertCommand(chain: Chain, position: number | undefined, rule: string): string {
  return `insert rule ${chainName(chain)} ${position ? `position ${position} ` : ''}${rule}`
}

export function deleteCommand(chain: Chain, handles: readonly number[]): string {
  return handles.map((handle) => `delete rule ${chainName(chain)} handle ${handle}`).join('; ')
}

export function flushCommand({ chain, ...table }: Table & { readonly chain?: string }): string {
  return chain ? `flush chain ${chainName({ ...table, chain })}` : `flush table ${tableName(table)}`
}
