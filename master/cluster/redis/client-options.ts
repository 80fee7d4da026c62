import { readFileSync } from 'node:fs'
import { isIP } from 'node:net'
import { type ConnectionOptions, createSecureContext } from 'node:tls'
import type { RedisOptions } from 'ioredis'
import { BrineError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { trusting } from '../../../shared/system/http/authorities.ts'
import type { Address, ClusterSettings, TlsFiles } from './settings.ts'

const FIRST_RETRY_MS = 50
const LAST_RETRY_MS = 1000

/** What a node says when it is no longer the primary, or no longer knows this connection. Redis 6 puts a script's errors after a preamble. */
const REJECTED = /(?:^| -)(READONLY|MASTERDOWN|UNBLOCKED|NOAUTH)\b/

/**
 * The minion's rule for throwing a connection away: yes after silence (`socketTimeout` sees to that) or a rejection,
 * and no after "busy" (LOADING, BUSY, NOREPLICAS, OOM) or an ordinary error, where reconnecting would only add load.
 */
export function shouldEvict(reply: Error): boolean {
  return REJECTED.test(reply.message)
}

/** For a connection to whichever node is the primary. Nothing is queued or sent again behind the caller's back. */
export function primaryOptions(settings: ClusterSettings): RedisOptions {
  const { route, timeoutMs } = settings
  const following = {
    retryStrategy: retryDelay,
    reconnectOnError: shouldEvict,
    // Rejects what was in flight as soon as its connection ends.
    maxRetriesPerRequest: 0,
    maxLoadingRetryTime: LAST_RETRY_MS,
  }
  if (route.kind === 'direct') return { ...nodeOptions(settings, route.address), ...following }
  const common = commonOptions(settings)
  return {
    ...common,
    ...following,
    name: route.name,
    sentinels: route.sentinels.map((address) => ({ ...address })),
    sentinelUsername: route.login.username,
    sentinelPassword: route.login.password,
    sentinelTLS: common.tls,
    enableTLSForSentinelMode: common.tls !== undefined,
    // A frozen Sentinel must leave time to ask the next.
    sentinelCommandTimeout: timeoutMs / 3,
    connectTimeout: timeoutMs / 3,
    sentinelRetryStrategy: retryDelay,
    sentinelReconnectStrategy: retryDelay,
    // Without it, writes go on to a former primary, which acknowledges them and then throws them away.
    failoverDetector: true,
  }
}

/** For one try at one node, whatever its role. */
export function nodeOptions(settings: ClusterSettings, address: Address): RedisOptions {
  const { tls, ...common } = commonOptions(settings)
  const servername = isIP(address.host) ? undefined : address.host
  return { ...common, ...address, tls: tls && { ...tls, servername }, retryStrategy: null }
}

export function sentinelOptions(settings: ClusterSettings, address: Address): RedisOptions {
  const { username, password } = settings.route.kind === 'sentinel' ? settings.route.login : settings.login
  return { ...nodeOptions(settings, address), username, password, db: 0, enableReadyCheck: false }
}

function commonOptions({
  login,
  database,
  tls,
  timeoutMs,
}: ClusterSettings): Omit<RedisOptions, 'tls'> & { tls?: ConnectionOptions } {
  return {
    ...login,
    db: database,
    tls: tls && tlsOptions(tls),
    enableOfflineQueue: false,
    autoResendUnfulfilledCommands: false,
    connectTimeout: timeoutMs,
    socketTimeout: timeoutMs,
    // How long a connection that is thrown away may take to close politely, which a frozen node never does.
    disconnectTimeout: 100,
    disableClientInfo: true,
    maintNotifications: 'disabled',
  }
}

function tlsOptions({ ca, cert, key }: TlsFiles): ConnectionOptions {
  try {
    if (cert === undefined || key === undefined) return { secureContext: trusting(ca) }
    const [authority, certificate, secret] = [ca, cert, key].map((path) => path && readFileSync(path))
    return { secureContext: createSecureContext({ ca: authority, cert: certificate, key: secret }) }
  } catch (error) {
    throw new BrineError('invalid', `the TLS files for Redis cannot be used: ${messageOf(error)}`)
  }
}

function retryDelay(attempt: number): number {
  return Math.min(FIRST_RETRY_MS * 2 ** (attempt - 1), LAST_RETRY_MS) * (0.5 + Math.random() / 2)
}
