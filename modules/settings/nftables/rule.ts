import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { didYouMean } from '../../../shared/base/errors/suggest.ts'
import { oneOrMore, readAs, refine, text } from '../../../shared/data/params/types.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'

/** Any of these would end the rule, and nft would take the rest for another command or skip it. */
export const ruleText = refine(text, 'text with no semicolon, # or line break', (value) =>
  /[;#\p{Cc}]/u.test(value) ? undefined : value,
)

/** Trees that came from iptables still pass these, and Salt ignores them. None of them narrows a rule. */
const IGNORED = ['match', 'state', 'comment']

/** A rule from Salt's keywords, in Salt's order. An unknown keyword is an error, since without it the rule may match more. */
export function buildRule(options: Dict, family: string): string {
  const known = [...IGNORED]
  function take(...names: string[]): string | undefined {
    known.push(...names)
    const name = names.find((each) => (options.get(each) ?? null) !== null)
    return name && readAs(oneOrMore(ruleText), options.get(name) ?? null, `argument '${name}'`).join(', ')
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
