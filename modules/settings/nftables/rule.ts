import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { didYouMean } from '../../../shared/base/errors/suggest.ts'
import { oneOrMore, readAs, refine, text } from '../../../shared/data/params/types.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'

/** Any of these would end the rule, and nft would take the rest for another command or skip it. */
export const ruleText = refine(text, 'text with no semicolon, # or line break', (value) =>
  /[;#\p{Cc}]/u.test(value) ? undefined : value,
)

/** Trees that came from iptables still pass these, and Salt ignores them. None of them narrows a rule. */
const IGNORED = ['match', 'state', 'comment']
const MAY_BE_EMPTY = ['counter', 'reject-with']

function textOf(name: string, value: Value): string {
  return value === null ? '' : readAs(oneOrMore(ruleText), value, `argument '${name}'`).join(', ').trim()
}

/**
 * A rule from Salt's keywords, in Salt's order. An unknown keyword is an error, since without it the rule may match more.
 * So is an empty one, as a template leaves it when pillar lacks the value.
 */
export function buildRule(options: Dict, family: string): string {
  const known = [...IGNORED]
  function take(...names: string[]): string | undefined {
    known.push(...names)
    const given = names.filter((name) => options.has(name))
    const value = given.map((name) => textOf(name, options.get(name) ?? null)).find(Boolean)
    if (value === undefined && given.length > 0 && !MAY_BE_EMPTY.includes(given[0] ?? ''))
      throw new BrineError('invalid', `argument '${given[0]}' is empty. Give it a value, or leave it out`)
    return value
  }
  const clause = (start: string, value: string | undefined, end = '') => (value ? `${start}${value}${end}` : '')
  const set = (start: string, value: string | undefined) => clause(`${start} { `, value, ' }')
  const address = (side: string, value: string | undefined) => {
    const protocol = family.startsWith('ip') || family === 'arp' ? family : value?.includes(':') ? 'ip6' : 'ip'
    return clause(`${protocol} ${side} `, value)
  }

  const proto = take('proto')?.toLowerCase()
  const icmpType = take('icmp-type')
  const ports = ['dport', 'sport', 'dports', 'sports'].map((name) =>
    set(`${proto} ${name.slice(0, 5)}`, take(name)?.replaceAll(':', '-')),
  )
  const hasPorts = ports.some(Boolean)
  if (hasPorts && proto === undefined) throw new BrineError('invalid', "a rule with ports needs 'proto'")
  const parts = [
    clause('meta iifname ', take('if')),
    clause('meta oifname ', take('of')),
    set('ct state', take('connstate')?.toLowerCase()),
    set('icmp type', icmpType),
    set('meta pkttype', take('pkttype')),
    clause('meta l4proto ', hasPorts || icmpType || proto === 'all' ? undefined : proto),
    options.has('counter') && take('counter') !== 'False' ? 'counter' : '',
    address('saddr', take('saddr', 'source')),
    address('daddr', take('daddr', 'destination')),
    ...ports,
    take('target', 'jump', 'j')?.replace(/^[A-Z]+$/, (verdict) => verdict.toLowerCase()),
    clause('redirect to ', take('redirect-to', 'to-port')),
    clause('to :', take('to-ports')),
    take('to-source'),
    take('to-destination'),
    clause('reject with ', take('reject-with')),
  ]
  const unknown = Array.from(options.keys(), (key) => str(key)).find((key) => !known.includes(key))
  if (unknown !== undefined)
    throw new BrineError('unsupported', `an nftables rule has no argument '${unknown}'.${didYouMean(unknown, known)}`)
  return parts
    .filter(Boolean)
    .join(' ')
    .replace(/\b(reject|redirect) \1\b/, '$1')
}
