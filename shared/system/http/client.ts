import { open, rm } from 'node:fs/promises'
import type { Socket } from 'node:net'
import { unescape as unescapeUrl } from 'node:querystring'
import { addAbortSignal, type Readable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import type { buildConnector, Dispatcher } from 'undici'
import { BrineError, isSystemError, messageOf } from '../../base/errors/brine-error.ts'
import { timeSince, trace } from '../log/trace.ts'
import { PATIENT_WITH_EACH_ADDRESS } from '../network/connect-options.ts'
import { delayWasmOptimisation } from '../process/v8-tuning.ts'
import type { Certificate } from './certificate.ts'
import { codingsOf, decoded } from './content-coding.ts'
import { basicAuthorization, type Credentials, type HttpProxy, proxyFor } from './proxy.ts'

export interface HttpRequest {
  /** `user:password@` in the URL is sent as basic authentication. */
  readonly url: string
  readonly method?: string
  readonly headers?: Iterable<readonly [string, string]>
  readonly body?: string | Uint8Array
  readonly auth?: Credentials
  readonly proxy?: HttpProxy
  /** For the whole exchange, redirects and body included. None by default, since a download may be of any size. */
  readonly timeoutMs?: number
  /** The longest silence from the server. */
  readonly idleTimeoutMs?: number
  readonly verifyTls?: boolean
  /** A PEM file that replaces the host's certificate authorities. */
  readonly caBundle?: string
  /** Shown to a server that asks who the client is. */
  readonly certificate?: Certificate
  readonly followRedirects?: boolean
}

export interface HttpHead {
  readonly status: number
  /** Names are in lower case. */
  readonly headers: ReadonlyMap<string, string>
}

export interface HttpResponse extends HttpHead {
  readonly body: Buffer
}

const MAX_REDIRECTS = 10
const MAX_BUFFERED_BYTES = 100 * 1024 * 1024
const IDLE_TIMEOUT_MS = 60_000
const PROXY_WANTS_CREDENTIALS = 407
const REDIRECT_STATUSES = new Set([301, 302, 303, 307, 308])
/** Any other header may be a credential (`X-Vault-Token`, `Private-Token`), so only these follow to another origin. */
const HARMLESS_HEADERS = new Set([
  'accept',
  'accept-language',
  'content-type',
  'if-modified-since',
  'if-none-match',
  'range',
  'user-agent',
])
/** How a body is sent is for undici to say, and it refuses a request that has these. */
const TRANSPORT_HEADERS = ['content-length', 'transfer-encoding', 'keep-alive', 'expect']
const CLOSED_EARLY = ['ECONNRESET', 'UND_ERR_SOCKET', 'UND_ERR_RES_CONTENT_LENGTH_MISMATCH', 'HPE_INVALID_EOF_STATE']

/** Gives the response, decompressed, whatever its status; `requireSuccess` refuses a bad one. */
export function httpRequest(request: HttpRequest, maxBytes = MAX_BUFFERED_BYTES): Promise<HttpResponse> {
  return exchange(request, async (head, body) => {
    // These have no body, though they may give the length of one.
    if (request.method?.toUpperCase() === 'HEAD' || [204, 304].includes(head.status))
      return { ...head, body: Buffer.alloc(0) }
    const tooLarge = new BrineError('limit', `${safeUrl(request.url)}: the response is larger than ${maxBytes} bytes`)
    if (Number(head.headers.get('content-length')) > maxBytes) throw tooLarge
    const chunks: Buffer[] = []
    let size = 0
    for await (const chunk of await decoded(body, codingsOf(head.headers))) {
      size += chunk.length
      if (size > maxBytes) throw tooLarge
      chunks.push(chunk)
    }
    return { ...head, body: Buffer.concat(chunks) }
  })
}

/**
 * Streams a 2xx response into `path`, a new file of mode 0600 that is removed if the transfer fails. A 304 writes
 * nothing, and any other status throws. The bytes are as they were sent, which `Content-Encoding` may say is compressed.
 */
export function httpDownload(request: HttpRequest, path: string): Promise<HttpHead> {
  return exchange(request, async (head, body) => {
    if (head.status === 304) return head
    requireSuccess(request.url, head)
    const file = await open(path, 'wx', 0o600)
    try {
      await pipeline(body, file.createWriteStream())
    } catch (error) {
      await rm(path, { force: true })
      throw error
    }
    return head
  })
}

export function requireSuccess(url: string, { status }: HttpHead): void {
  if (status >= 200 && status < 300) return
  throw new BrineError(status === 404 ? 'not_found' : 'failed', `${safeUrl(url)}: HTTP status ${status}`)
}

/** A URL as errors and logs may show it: with no credentials, query or fragment. */
export function safeUrl(url: string): string {
  if (!URL.canParse(url)) return 'a malformed URL'
  const { protocol, host, pathname } = new URL(url)
  return host === '' ? `a URL with the scheme '${protocol}'` : `${protocol}//${host}${pathname}`
}

interface Hop {
  readonly url: URL
  readonly method: Dispatcher.HttpMethod
  readonly headers: ReadonlyMap<string, string>
  readonly body?: string | Uint8Array
}

/** undici can follow redirects, but would take a token to another origin, and go from HTTPS to HTTP. */
async function exchange<T>(request: HttpRequest, consume: (head: HttpHead, body: Readable) => Promise<T>): Promise<T> {
  const { timeoutMs: ms, followRedirects = true } = request
  const stop = new AbortController()
  const deadline = ms === undefined ? undefined : setTimeout(() => stop.abort(`timed out after ${ms / 1000} s`), ms)
  let dispatcher: Dispatcher | undefined
  let answered = false
  try {
    let hop = firstHop(request)
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const { url, ...message } = hop
      const proxy = proxyFor(url, request.proxy)
      const startedAt = performance.now()
      dispatcher = await dispatcherFor(url, { ...request, proxy }, stop)
      const response = await dispatcher.request({ ...message, ...addressed(hop, proxy) })
      trace((detail) => {
        const shown = detail === 'full' ? safeUrl(url.href) : url.origin
        return `HTTP ${message.method} ${shown}: status ${response.statusCode} in ${timeSince(startedAt)}`
      })
      // A body that is left unread ends in an error, which concerns nobody.
      response.body.on('error', () => {})
      if (proxy !== undefined && response.statusCode === PROXY_WANTS_CREDENTIALS) throw refusal(response.statusCode)
      const [location] = [response.headers.location].flat()
      if (!followRedirects || !REDIRECT_STATUSES.has(response.statusCode) || location === undefined) {
        answered = true
        return await consume(headOf(response), response.body)
      }
      void dispatcher.destroy()
      hop = redirected(hop, response.statusCode, location)
    }
    throw new BrineError('limit', `${safeUrl(request.url)}: more than ${MAX_REDIRECTS} redirects`)
  } catch (error) {
    if (error instanceof BrineError) throw error
    throw new BrineError('unavailable', `${safeUrl(request.url)}: ${stop.signal.reason ?? reasonOf(error, answered)}`)
  } finally {
    clearTimeout(deadline)
    void dispatcher?.destroy()
  }
}

/** The one place that decides how a server is reached. */
async function dispatcherFor(url: URL, request: HttpRequest, stop: AbortController): Promise<Dispatcher> {
  const { verifyTls = true, caBundle, certificate, proxy, idleTimeoutMs = IDLE_TIMEOUT_MS } = request
  delayWasmOptimisation()
  // Loaded only now, since most runs make no request.
  const { Client, buildConnector } = await import('undici')
  const isSecure = url.protocol === 'https:'
  const secureContext = isSecure ? (await import('./authorities.ts')).trusting(caBundle, certificate) : undefined
  const connector = buildConnector({
    secureContext,
    rejectUnauthorized: verifyTls,
    timeout: 0,
    ...PATIENT_WITH_EACH_ADDRESS,
  })
  const clientOf = (origin: string, httpSocket?: Socket) => {
    const connect: buildConnector.connector = (target, callback) => {
      const socket = addAbortSignal(stop.signal, connector({ ...target, httpSocket }, callback) as unknown as Socket)
      // undici's own time-outs would take a slow upload for silence.
      socket.setTimeout(idleTimeoutMs, () => stop.abort(`no answer for ${idleTimeoutMs / 1000} s`))
      // undici 6 misses a close that comes while it compiles its parser, and would leave the request unsettled.
      client.once('connect', () => {
        if (socket.destroyed) void client.destroy(new Error('socket hang up'))
      })
    }
    // No connection is kept for later: its server might close it, and so fail a request that is otherwise sound.
    const client = new Client(origin, { connect, pipelining: 0, headersTimeout: 0, bodyTimeout: 0 })
    return client
  }
  if (proxy === undefined) return clientOf(url.origin)
  const toProxy = clientOf(proxy.address)
  return isSecure ? clientOf(url.origin, await openTunnel(toProxy, url, proxy)) : toProxy
}

/** TLS then runs through it to the server itself, so the proxy sees no more than the server's name. */
async function openTunnel(toProxy: Dispatcher, { hostname, port }: URL, proxy: HttpProxy): Promise<Socket> {
  const authority = `${hostname}:${port || 443}`
  try {
    const headers = { host: authority, ...proxyHeaders(proxy) }
    const { statusCode, socket } = await toProxy.connect({ origin: proxy.address, path: authority, headers })
    // From here on, the TLS socket around it watches for silence.
    if (statusCode >= 200 && statusCode < 300) return (socket as Socket).setTimeout(0)
    socket.on('error', () => {}).destroy()
    throw refusal(statusCode)
  } finally {
    void toProxy.destroy()
  }
}

/** A plain request is handed to a proxy with its whole URL, since most proxies allow tunnels only to port 443. */
function addressed({ url, headers }: Hop, proxy: HttpProxy | undefined) {
  const path = url.pathname + url.search
  if (proxy === undefined || url.protocol === 'https:') return { origin: url.origin, path }
  const all = new Map([['host', url.host], ...Object.entries(proxyHeaders(proxy)), ...headers])
  return { origin: proxy.address, path: url.origin + path, headers: all }
}

function proxyHeaders({ auth }: HttpProxy): Record<string, string> {
  return auth === undefined ? {} : { 'proxy-authorization': basicAuthorization(auth) }
}

function refusal(status: number): Error {
  const advice = status === PROXY_WANTS_CREDENTIALS ? ". Check 'proxy_username' and 'proxy_password'" : ''
  return new Error(`the proxy answered with status ${status}${advice}`)
}

function firstHop({ url: given, method = 'GET', headers: givenHeaders = [], body, auth }: HttpRequest): Hop {
  const url = parseUrl(given)
  const headers = new Map([['user-agent', 'Brine']])
  const credentials = auth ?? credentialsIn(url)
  if (credentials !== undefined) headers.set('authorization', basicAuthorization(credentials))
  for (const [name, value] of givenHeaders) headers.set(name.toLowerCase(), value)
  for (const name of TRANSPORT_HEADERS) headers.delete(name)
  return { url, method: method.toUpperCase() as Dispatcher.HttpMethod, headers, body }
}

function credentialsIn({ username, password }: URL): HttpRequest['auth'] {
  if (username === '' && password === '') return undefined
  return { username: unescapeUrl(username), password: unescapeUrl(password) }
}

function parseUrl(text: string, base?: URL): URL {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url
  const problem = `${safeUrl(url?.href ?? text)}, where http:// or https:// is needed`
  throw new BrineError(
    'invalid',
    base === undefined ? `got ${problem}` : `${safeUrl(base.href)} redirects to ${problem}`,
  )
}

function redirected(from: Hop, status: number, location: string): Hop {
  const url = parseUrl(location, from.url)
  const becomesGet = status === 303 ? from.method !== 'HEAD' : status < 303 && from.method === 'POST'
  const kept = [...from.headers].filter(
    ([name]) =>
      (url.origin === from.url.origin || HARMLESS_HEADERS.has(name)) && !(becomesGet && /^content-/.test(name)),
  )
  if (from.url.protocol === 'https:' && url.protocol === 'http:')
    throw new BrineError('denied', `${safeUrl(from.url.href)} redirects to ${safeUrl(url.href)}, which has no TLS`)
  return { url, headers: new Map(kept), ...(becomesGet ? { method: 'GET' } : { method: from.method, body: from.body }) }
}

function headOf({ statusCode, headers }: Dispatcher.ResponseData): HttpHead {
  const joined = Object.entries(headers).map(([name, values]) => [name, [values].flat().join(', ').trim()] as const)
  return { status: statusCode, headers: new Map(joined) }
}

function reasonOf(error: unknown, answered: boolean): string {
  // A name with several addresses fails with one error for each, and no message of its own.
  if (error instanceof AggregateError) return error.errors.map(messageOf).join('; ')
  if (answered && isSystemError(error, ...CLOSED_EARLY)) return 'the connection closed before the response was complete'
  return messageOf(error).replace('other side closed', 'socket hang up')
}
