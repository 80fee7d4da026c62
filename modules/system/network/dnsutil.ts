import { lookup } from 'node:dns/promises'
import { readFile } from 'node:fs/promises'
import { BrineError, isSystemError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, optional } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { IpVersion } from '../../../shared/system/network/address.ts'
import { strftime } from '../../../shared/templates/render/filters/strftime.ts'
import { defineFunction, type ExecutionFunction } from '../../api/function.ts'
import { saveGrains } from '../../core/data/grain-edits.ts'
import * as dig from './dig.ts'

function addresses(type: string, family: IpVersion, overDns: typeof dig.a): ExecutionFunction<typeof overDns.params> {
  return {
    ...overDns,
    name: `dnsutil.${type}`,
    summary: `${overDns.summary} Without \`nameserver\`, /etc/hosts counts too.`,
    async run(args, context) {
      if (args.nameserver) return overDns.run(args, context)
      try {
        return (await lookup(args.host, { family, all: true })).map(({ address }) => address)
      } catch (error) {
        if (isSystemError(error, 'ENOTFOUND')) return []
        throw new BrineError('unavailable', `Unable to resolve ${args.host}`, { cause: error })
      }
    },
  }
}

export const a = addresses('A', 4, dig.a)
export const aaaa = addresses('AAAA', 6, dig.aaaa)
export const ns = defineFunction({ ...dig.ns, name: 'dnsutil.NS' })
export const mx = defineFunction({ ...dig.mx, name: 'dnsutil.MX' })

export const checkIp = defineFunction({
  ...dig.checkIp,
  name: 'dnsutil.check_ip',
  params: { ip_addr: dig.checkIp.params.addr },
  run: ({ ip_addr }, context) => dig.checkIp.run({ addr: ip_addr }, context),
})

export const parseHosts = defineFunction({
  name: 'dnsutil.parse_hosts',
  summary: 'Gives the names in a hosts file, by address.',
  effect: 'reads',
  params: {
    hostsfile: defaulted(text, '/etc/hosts', 'The file.'),
    hosts: optional(text, 'Text to read in place of a file.'),
  },
  async run({ hostsfile, hosts }) {
    const found = new Map<string, string[]>()
    for (const line of (hosts || (await readFile(hostsfile, 'utf8'))).split('\n')) {
      const [address, ...names] = line.replace(/#.*/, '').match(/\S+/g) ?? []
      if (address !== undefined) found.set(address, [...(found.get(address) ?? []), ...names])
    }
    return found
  },
})

export const serial = defineFunction({
  name: 'dnsutil.serial',
  summary: "Gives a zone's serial number, in the form YYYYMMDDnn. It is kept in a grain.",
  effect: 'writes',
  params: {
    zone: defaulted(text, '', 'The zone.'),
    update: defaulted(flag, false, 'Raises the number, and stores it.'),
  },
  async run({ zone, update }, context) {
    const grain = zone ? `dnsserial_${zone}` : 'dnsserial'
    const stored = text.read(context.grains.get(grain) ?? null)
    const today = strftime(new Date(), '%Y%m%d01')
    if (!update) return stored || today
    const next = String(Math.max(Number(stored ?? 0) + 1, Number(today)))
    await saveGrains(context, new Dict([[grain, next]]))
    return next
  },
})
