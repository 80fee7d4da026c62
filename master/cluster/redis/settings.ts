import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { CLUSTER_OPTIONS } from '../../../shared/config/cluster-options.ts'
import type { Args } from '../../../shared/data/params/params.ts'

type ClusterOptions = Args<typeof CLUSTER_OPTIONS>

const REDIS_PORT = 6379
const SENTINEL_PORT = 26379
const URL_FORM = 'redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], with rediss:// for TLS'

export interface Address {
  readonly host: string
  readonly port: number
}

export interface Login {
  readonly username?: string
  readonly password?: string
}

export interface TlsFiles {
  readonly ca?: string
  readonly cert?: string
  readonly key?: string
}

export interface ClusterSettings {
  /** How the primary is found. */
  readonly route:
    | { readonly kind: 'direct'; readonly address: Address }
    | {
        readonly kind: 'sentinel'
        readonly sentinels: readonly Address[]
        readonly name: string
        readonly login: Login
      }
  readonly login: Login
  readonly database: number
  readonly tls?: TlsFiles
  readonly timeoutMs: number
  readonly minReplicas: number
  readonly requireAof: boolean
  readonly secret: string
}

/** Undefined for a single master. This file loads no Redis client, and its errors never quote a URL. */
export function clusterSettings(options: ClusterOptions): ClusterSettings | undefined {
  const { redis_url, redis_sentinels, cluster_secret } = options
  if (redis_url === undefined && redis_sentinels === undefined) {
    if (cluster_secret === undefined) return undefined
    throw invalid(
      "option 'cluster_secret' is set, but neither 'redis_url' nor 'redis_sentinels' says where the store is",
    )
  }
  if (redis_url !== undefined && redis_sentinels !== undefined)
    throw invalid("set either option 'redis_url' or 'redis_sentinels', not both")
  if (!cluster_secret) {
    throw invalid(
      "a cluster needs option 'cluster_secret', the same on every master and worker. For a new cluster: openssl rand -hex 32",
    )
  }
  const url = redis_url === undefined ? undefined : parseRedisUrl(redis_url)
  return {
    route: url === undefined ? sentinelRoute(options) : { kind: 'direct', address: url.address },
    login: {
      username: url?.login.username ?? options.redis_username,
      password: url?.login.password ?? options.redis_password,
    },
    database: url?.database ?? 0,
    tls: tlsFiles(options, options.redis_tls || url?.tls === true),
    timeoutMs: Math.ceil(options.redis_timeout * 1000),
    minReplicas: options.min_replicas ?? (url === undefined ? 1 : 0),
    requireAof: options.redis_require_aof,
    secret: cluster_secret,
  }
}

/** For what has no meaning on a single master. */
export function requireCluster(options: ClusterOptions, subject: string): ClusterSettings {
  const settings = clusterSettings(options)
  if (settings !== undefined) return settings
  throw invalid(`${subject} needs a cluster: set 'redis_url' or 'redis_sentinels', and 'cluster_secret'`)
}

export function parseRedisUrl(
  text: string,
  demand = "option 'redis_url' must be",
): { address: Address; login: Login; database: number; tls: boolean } {
  try {
    const url = new URL(text)
    const database = /^\/?(\d*)$/.exec(url.pathname)?.[1]
    if (!/^rediss?:$/.test(url.protocol) || !url.hostname || url.search || url.hash || database === undefined)
      throw new URIError()
    const [username, password] = [url.username, url.password].map((part) => decodeURIComponent(part) || undefined)
    const tls = url.protocol === 'rediss:'
    return { address: addressOf(url, REDIS_PORT), login: { username, password }, database: Number(database), tls }
  } catch {
    throw invalid(`${demand} ${URL_FORM}. In a password, write characters such as / # ? % as %2F %23 %3F %25`)
  }
}

/** Reads `HOST`, `HOST:PORT` or `[IPV6]:PORT`. */
export function parseAddress(text: string, defaultPort = REDIS_PORT): Address | undefined {
  if (!/^[^/@?#]+$/.test(text) || !URL.canParse(`redis://${text}`)) return undefined
  return addressOf(new URL(`redis://${text}`), defaultPort)
}

export function showAddress({ host, port }: Address): string {
  return `${host.includes(':') ? `[${host}]` : host}:${port}`
}

/** `HOST:PORT` as `replicaof` and `sentinel monitor` take it: two words, and no brackets around an IPv6 address. */
export function asRedisWords(address: string): string {
  return address.replace(/^\[?(.*?)\]?:(\d+)$/, '$1 $2')
}

/** Names the store in a message. */
export function showStore({ route }: ClusterSettings): string {
  return route.kind === 'direct'
    ? `Redis at ${showAddress(route.address)}`
    : `the Redis primary '${route.name}' (Sentinels ${route.sentinels.map(showAddress).join(', ')})`
}

function addressOf({ hostname, port }: URL, defaultPort: number): Address {
  return { host: hostname.replace(/^\[|\]$/g, ''), port: port === '' ? defaultPort : Number(port) }
}

function sentinelRoute(options: ClusterOptions): ClusterSettings['route'] {
  const listed = (options.redis_sentinels ?? []).flatMap((entry) => entry.split(','))
  const sentinels = listed.flatMap((entry) => parseAddress(entry.trim(), SENTINEL_PORT) ?? [])
  if (sentinels.length === 0 || sentinels.length < listed.length)
    throw invalid("option 'redis_sentinels' must list one or more Sentinels, each as HOST or HOST:PORT")
  const login = { username: options.redis_sentinel_username, password: options.redis_sentinel_password }
  return { kind: 'sentinel', sentinels, name: options.redis_primary_name, login }
}

function tlsFiles(options: ClusterOptions, wanted: boolean): TlsFiles | undefined {
  const { redis_ca_file: ca, redis_cert_file: cert, redis_key_file: key } = options
  if ((cert === undefined) !== (key === undefined))
    throw invalid("options 'redis_cert_file' and 'redis_key_file' go together")
  if (wanted) return { ca, cert, key }
  if (ca === undefined && cert === undefined) return undefined
  throw invalid(
    "a certificate for Redis is set, but TLS is off: use rediss:// in 'redis_url', or set 'redis_tls: True'",
  )
}

function invalid(message: string): BrineError {
  return new BrineError('invalid', message)
}
