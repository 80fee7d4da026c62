import { lookup, Resolver } from 'node:dns/promises'
import { BrineError, isSystemError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { optional } from '../../../shared/data/params/params.ts'
import { text } from '../../../shared/data/params/types.ts'

export const NAMESERVER = optional(text, "The server to ask, perhaps with `:port`. By default, the host's own.")

/** A name with no such records gives none. A server that does not answer is an error, lest a template go on without. */
export async function askDns<T>(
  nameserver: string | undefined,
  ask: (resolver: Resolver) => Promise<T[]>,
): Promise<T[]> {
  const resolver = new Resolver({ timeout: 3000, tries: 2 })
  try {
    if (nameserver) resolver.setServers([await serverAddress(nameserver)])
    return await ask(resolver)
  } catch (error) {
    if (!isSystemError(error, 'ENOTFOUND', 'ENODATA', 'EBADNAME'))
      throw new BrineError('unavailable', `DNS: ${messageOf(error)}`)
    if (error.syscall === 'getaddrinfo') throw new BrineError('not_found', `cannot find the name server ${nameserver}`)
    return []
  }
}

async function serverAddress(nameserver: string): Promise<string> {
  const [, name, port = '53'] = /^([^:[]+)(?::(\d+))?$/.exec(nameserver) ?? []
  if (name === undefined) return nameserver
  const { address, family } = await lookup(name)
  return `${family === 6 ? `[${address}]` : address}:${port}`
}
