import { lookup } from 'node:dns/promises'
import { fallBackOnSystemError } from '../../shared/base/errors/brine-error.ts'
import { masterAddresses } from '../../shared/config/master-addresses.ts'
import { MINION_OPTIONS } from '../../shared/config/minion-options.ts'
import { readOptions } from '../../shared/config/read-options.ts'
import { defaulted, optional, required } from '../../shared/data/params/params.ts'
import { flag, text } from '../../shared/data/params/types.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { acceptsConnections } from '../../shared/system/network/accepts-connections.ts'
import type { Context } from '../api/context.ts'
import { defineFunction } from '../api/function.ts'

const MASTER = "The master's name or address, with its request port if that is not `master_port`."

/** Undefined for a name that does not resolve. */
async function locate(master: string, { opts }: Context): Promise<{ addresses: string[]; port: number } | undefined> {
  const options = readOptions(MINION_OPTIONS, opts)
  const [address] = masterAddresses({ ...options, master: [master] })
  if (address === undefined) return undefined
  const found = await fallBackOnSystemError(lookup(address.host, { all: true }), [])
  return found.length === 0 ? undefined : { addresses: found.map((each) => each.address), port: address.requestPort }
}

export const master = defineFunction({
  name: 'status.master',
  summary: 'Tells whether this machine has a connection to a master. None if the name does not resolve.',
  params: {
    master: optional(text, MASTER),
    connected: defaulted(flag, true, 'Has no effect: the daemon watches its own connection.'),
  },
  effect: 'reads',
  async run(args, context) {
    const place = args.master ? await locate(args.master, context) : undefined
    if (place === undefined) return null
    const connections = await context.call('network.active_tcp')
    return (connections instanceof Dict ? connections.values() : []).some(
      (each) =>
        each instanceof Dict &&
        each.get('remote_port') === place.port &&
        place.addresses.some(
          (address) => each.get('remote_addr') === address || each.get('remote_addr') === `::ffff:${address}`,
        ),
    )
  },
})

export const pingMaster = defineFunction({
  name: 'status.ping_master',
  summary: "Tells whether a master's request port accepts connections.",
  params: { master: required(text, MASTER) },
  effect: 'reads',
  async run(args, context) {
    const place = args.master ? await locate(args.master, context) : undefined
    const timeoutMs = readOptions(MINION_OPTIONS, context.opts).auth_timeout * 1000
    const answers = place?.addresses.map((address) => acceptsConnections(address, place.port, timeoutMs)) ?? []
    return (await Promise.all(answers)).includes(true)
  },
})
