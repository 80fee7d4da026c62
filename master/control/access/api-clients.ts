// The clients of salt-api that Brine has.

import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { didYouMean } from '../../../shared/base/errors/suggest.ts'
import type { MasterOptions } from '../../core/config.ts'

export const CLIENT_NAMES = [
  ...['local', 'local_async', 'local_batch', 'local_subset'],
  ...['runner', 'runner_async', 'wheel', 'wheel_async'],
] as const

export type ClientName = (typeof CLIENT_NAMES)[number]

/** The option is of no concern while the API is off. */
export function enabledClients({ api_port, netapi_enable_clients }: MasterOptions): ClientName[] {
  if (api_port === undefined) return []
  return netapi_enable_clients.map((name) => clientNamed(name, "option 'netapi_enable_clients': "))
}

export function clientNamed(name: string, subject = ''): ClientName {
  const client = CLIENT_NAMES.find((each) => each === name)
  if (client !== undefined) return client
  const hint = didYouMean(name, CLIENT_NAMES) || ` Brine has ${CLIENT_NAMES.join(', ')}.`
  throw new BrineError('unsupported', `${subject}the client '${name}' is not supported.${hint}`)
}
