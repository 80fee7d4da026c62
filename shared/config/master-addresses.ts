import { isIPv6 } from 'node:net'
import { BrineError } from '../base/errors/brine-error.ts'
import type { Args } from '../data/params/params.ts'
import type { MINION_OPTIONS } from './minion-options.ts'

export interface MasterAddress {
  readonly host: string
  readonly requestPort: number
  readonly busPort: number
}

export function masterAddresses({
  master,
  master_port,
  publish_port,
}: Pick<Args<typeof MINION_OPTIONS>, 'master' | 'master_port' | 'publish_port'>): MasterAddress[] {
  if (master === undefined || master.length === 0) {
    throw new BrineError(
      'invalid',
      "option 'master' is not set. Name a master in the minion's configuration, or use brine-call --local",
    )
  }
  return master.map((entry) => {
    const [, bracketed, bare, port] = isIPv6(entry)
      ? [entry, entry]
      : (/^(?:\[(.+)\]|([^\s:/]+))(?::(\d+))?$/.exec(entry) ?? [])
    const host = bracketed ?? bare
    const requestPort = port === undefined ? master_port : Number(port)
    if (host === undefined || requestPort < 2 || requestPort > 65535) {
      throw new BrineError('invalid', `option 'master' must be a host or host:port, not '${entry}'`)
    }
    return { host, requestPort, busPort: publish_port ?? requestPort - 1 }
  })
}
