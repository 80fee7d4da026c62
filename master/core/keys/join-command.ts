// What a new minion must be told, so that it can find this master and know it.
import { isIPv6 } from 'node:net'
import { hostname, networkInterfaces } from 'node:os'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { JOIN_TOKEN } from '../../../shared/protocol/names.ts'
import type { MasterOptions } from '../config.ts'

const ALL_INTERFACES = ['0.0.0.0', '::', '*']
const ADDRESS = /^(\[[\da-f:.]+\]|[\w.-]+)(:\d{1,5})?$/i

/** Those that are `given`, between commas, or else this host's. `onChoice` hears of its other addresses, if it has any. */
export function masterAddresses(
  given: string | undefined,
  options: MasterOptions,
  onChoice: (others: string) => void,
): string[] {
  return (given ?? ownAddress(options.interface, onChoice)).split(',').map((host) => withPort(host, options.ret_port))
}

/** For `brine-minion`, which takes the token on its standard input. */
export function joinArguments(
  masters: readonly string[],
  masterFinger: string,
  { publish_port, ret_port }: MasterOptions,
  id: string | undefined,
): string[] {
  return [
    ...['--join', masters.join(','), '--master-finger', masterFinger],
    ...(publish_port === ret_port - 1 ? [] : ['--publish-port', String(publish_port)]),
    ...(id === undefined ? [] : ['--id', id]),
  ]
}

/** Takes a whole token, or its name. */
export function tokenNameOf(given: string): string {
  return JOIN_TOKEN.exec(given)?.[1] ?? given
}

/** An address rather than a name, because a new machine may not know this one's. */
function ownAddress(listening: string, onChoice: (others: string) => void): string {
  if (!ALL_INTERFACES.includes(listening)) return listening
  const [first = hostname(), ...others] = Object.values(networkInterfaces())
    .flatMap((addresses) => addresses ?? [])
    .filter(({ internal, family, scopeid }) => !internal && !scopeid && (family === 'IPv4' || listening === '::'))
    .map(({ address }) => address)
  if (others.length > 0) onChoice(others.join(', '))
  return first
}

function withPort(host: string, port: number): string {
  const [, name, given = `:${port}`] = ADDRESS.exec(isIPv6(host) ? `[${host}]` : host) ?? []
  if (name === undefined) throw new BrineError('invalid', `the address must be a host or host:port, not '${host}'`)
  return name + given
}
