import { createWriteStream } from 'node:fs'
import { rm } from 'node:fs/promises'
import type { IncomingMessage } from 'node:http'
import { unescape as unescapeUrl } from 'node:querystring'
import { pipeline } from 'node:stream/promises'
import { BrineError, messageOf } from '../errors/brine-error.ts'
import type { Certificate } from './certificate.ts'

export interface HttpRequest {
  /** `user:password@` in the URL is sent as basic authentication. */
  readonly url: string
  readonly method?: string
  readonly headers?: Iterable<readonly [string, string]>
  readonly body?: string | Uint8Array
  readonly auth?: { readonly username: string; readonly password: string }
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
  readonly signal?: AbortSignal
}

interface HttpHead {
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

/** Gives the response whatever its status; `requireSuccess` refuses a bad one. */
export function httpRequest(request: HttpRequest, maxBytes = MAX_BUFFERED_BYTES): Promise<HttpResponse> {
  return exchange(request, async (response) => {
    const refuse = (): never => {
      throw new BrineError('limit', `${safeUrl(request.url)}: the response is larger than ${maxBytes} bytes`)
    }
    if (request.method?.toUpperCase() !== 'HEAD' && Number(response.headers['content-length']) > maxBytes) refuse()
    const chunks: Buffer[] = []
    let size = 0
    for await (const chunk of response) {
      size += chunk.length
      if (size > maxBytes) refuse()
      chunks.push(chunk)
    }
    return { ...headOf(response), body: Buffer.concat(chunks) }
  })
}

/**
 * Streams a 2xx response into `path`, a new file of mode 0600 that is removed if the transfer fails. A 304 writes
 * nothing, and any other status throws.
 */
export function httpDownload(request: HttpRequest, path: string): Promise<HttpHead> {
  return exchange(request, async (response) => {
    const head = headOf(response)
    if (head.status === 304) return head
    requireSuccess(request.url, head)
    let created = false
    const file = createWriteStream(path, { flags: 'wx', mode: 0o600 }).once('open', () => {
      created = true
    })
    try {
      await pipeline(response, file)
    } catch (error) {
      if (!file.closed) await new Promise<void>((resolve) => file.once('close', resolve))
      if (created) await rm(path, { force: true })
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
  readonly method: string
  readonly headers: ReadonlyMap<string, string>
  readonly body?: string | Uint8Array
}

async function exchange<T>(request: HttpRequest, consume: (response: IncomingMessage) => Promise<T>): Promise<T> {
  const controller = new AbortController()
  const stop = (reason: string): void => controller.abort(new Error(reason))
  const cancel = (): void => stop('cancelled')
  const { timeoutMs, signal } = request
  const deadline =
    timeoutMs === undefined ? undefined : setTimeout(stop, timeoutMs, `timed out after ${timeoutMs / 1000} s`)
  if (signal?.aborted) cancel()
  signal?.addEventListener('abort', cancel)
  let response: IncomingMessage | undefined
  try {
    let hop = firstHop(request)
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      response = await send(hop, request, controller.signal, stop)
      const { statusCode = 0, headers } = response
      if (request.followRedirects === false || !REDIRECT_STATUSES.has(statusCode) || headers.location === undefined)
        return await consume(response)
      response.destroy()
      hop = redirected(hop, statusCode, headers.location)
    }
    throw new BrineError('limit', `${safeUrl(request.url)}: more than ${MAX_REDIRECTS} redirects`)
  } catch (error) {
    if (error instanceof BrineError) throw error
    throw new BrineError('unavailable', `${safeUrl(request.url)}: ${reasonOf(controller.signal.reason ?? error)}`)
  } finally {
    response?.destroy()
    clearTimeout(deadline)
    signal?.removeEventListener('abort', cancel)
  }
}

function firstHop({ url: given, method = 'GET', headers: givenHeaders = [], body, auth }: HttpRequest): Hop {
  const url = parseUrl(given)
  const headers = new Map([['user-agent', 'Brine']])
  const credentials = auth ?? credentialsIn(url)
  if (credentials !== undefined) {
    const pair = Buffer.from(`${credentials.username}:${credentials.password}`)
    headers.set('authorization', `Basic ${pair.toString('base64')}`)
  }
  for (const [name, value] of givenHeaders) headers.set(name.toLowerCase(), value)
  url.username = url.password = ''
  return { url, method: method.toUpperCase(), headers, body }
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

async function send(
  { url, method, headers, body }: Hop,
  { verifyTls = true, caBundle, certificate, idleTimeoutMs = IDLE_TIMEOUT_MS }: HttpRequest,
  signal: AbortSignal,
  stop: (reason: string) => void,
): Promise<IncomingMessage> {
  const { request } = await (url.protocol === 'https:' ? import('node:https') : import('node:http'))
  const tls = url.protocol === 'https:' && {
    secureContext: (await import('./authorities.ts')).trusting(caBundle, certificate),
  }
  // Node adds no length for a body on GET or DELETE, and the server would take that body for a second request.
  const length = body === undefined ? {} : { 'content-length': Buffer.byteLength(body) }
  return new Promise((resolve, reject) => {
    request(url, {
      method,
      headers: { ...Object.fromEntries(headers), ...length },
      // A pooled connection may have been closed by its server, which would fail a request that is otherwise sound.
      agent: false,
      ...tls,
      rejectUnauthorized: verifyTls,
      timeout: idleTimeoutMs,
      signal,
    })
      .on('response', resolve)
      .on('timeout', () => stop(`no answer for ${idleTimeoutMs / 1000} s`))
      .on('error', reject)
      .end(body)
  })
}

function headOf({ statusCode = 0, headersDistinct }: IncomingMessage): HttpHead {
  const headers = Object.entries(headersDistinct).map(([name, values = []]) => [name, values.join(', ')] as const)
  return { status: statusCode, headers: new Map(headers) }
}

function reasonOf(error: unknown): string {
  // A name with several addresses fails with one error for each, and no message of its own.
  if (error instanceof AggregateError) return error.errors.map(messageOf).join('; ')
  const message = messageOf(error)
  return message === 'aborted' ? 'the connection closed before the response was complete' : message
}
