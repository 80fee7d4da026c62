import dns from 'node:dns'
import { isIPv6 } from 'node:net'
import { BrineError, isSystemError } from '../../shared/base/errors/brine-error.ts'
import type { MinionOptions } from '../config/minion-config.ts'

export interface MasterAddress {
  readonly host: string
  readonly requestPort: number
  readonly busPort: number
}

/** One address of a master, as ZeroMQ takes it. */
export interface Endpoints {
  /** For messages. */
  readonly name: string
  readonly ipv6: boolean
  readonly request: string
  readonly bus: string
}

export function masterAddresses({
  master,
  master_port,
  publish_port,
}: Pick<MinionOptions, 'master' | 'master_port' | 'publish_port'>): MasterAddress[] {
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

/** Looks the name up afresh, so that a master can move. Successive attempts go through all of its addresses. */
export async function resolveMaster(
  { host, requestPort, busPort }: MasterAddress,
  attempt: number,
  preferIpv6: boolean,
): Promise<Endpoints> {
  const found = await dns.promises.lookup(host, { all: true }).catch((error: unknown) => {
    throw isSystemError(error)
      ? new BrineError('unavailable', `cannot look up the master '${host}' (${error.code})`)
      : error
  })
  const preferred = found.filter(({ family }) => (family === 6) === preferIpv6)
  const candidates = preferred.length > 0 ? preferred : found
  const chosen = candidates[attempt % candidates.length]
  if (chosen === undefined) throw new BrineError('unavailable', `the master '${host}' has no address`)
  const ipv6 = chosen.family === 6
  const base = ipv6 ? `tcp://[${chosen.address}]` : `tcp://${chosen.address}`
  return { name: `${host}:${requestPort}`, ipv6, request: `${base}:${requestPort}`, bus: `${base}:${busPort}` }
}
