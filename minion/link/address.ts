import dns from 'node:dns'
import { BrineError, isSystemError } from '../../shared/base/errors/brine-error.ts'
import type { MasterAddress } from '../../shared/config/master-addresses.ts'

/** One address of a master, as ZeroMQ takes it. */
export interface Endpoints {
  /** For messages. */
  readonly name: string
  readonly ipv6: boolean
  readonly request: string
  readonly bus: string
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
