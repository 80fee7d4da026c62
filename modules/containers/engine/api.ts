import { request as httpRequest, type IncomingMessage, type RequestOptions } from 'node:http'
import { request as httpsRequest } from 'node:https'
import { pipeline, Readable } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import { BrineError, type ErrorCode, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { timeSince, trace } from '../../../shared/system/log/trace.ts'
import { PATIENT_WITH_EACH_ADDRESS } from '../../../shared/system/network/connect-options.ts'
import type { Fields, Json, ProgressMessage } from './shapes.ts'

export interface ApiRequest {
  /** A list or dict is sent as JSON. */
  readonly query?: Fields
  /** JSON, or a tar archive. */
  readonly body?: Fields | Readable
  readonly headers?: Readonly<Record<string, string>>
  /** The longest silence from the engine. Zero is no limit. */
  readonly timeoutSeconds?: number
}

export interface EngineAddress {
  readonly url: string
  /** Negotiated if left out. */
  readonly version?: string
}

type Method = 'GET' | 'POST' | 'DELETE'

export const DEFAULT_TIMEOUT_SECONDS = 60
/** The newest version whose documents Brine knows, and the oldest that Docker 29 serves. */
const NEWEST_VERSION = '1.44'
const ERROR_CODES: Readonly<Record<number, ErrorCode>> = { 400: 'invalid', 404: 'not_found' }

/** Builds a path in which each value stays within its place. An image's name keeps its slashes. */
export function route(parts: TemplateStringsArray, ...names: string[]): string {
  const encoded = names.map((name) => {
    const segments = name.replace(/^\//, '').split('/')
    if (segments.some((segment) => /^\.{0,2}$/.test(segment)))
      throw new BrineError('invalid', `'${name}' cannot name a container, image, network or volume`)
    return segments.map(encodeURIComponent).join('/')
  })
  return String.raw(parts, ...encoded)
}

/** The Docker Engine API, which Podman serves too. */
export class EngineApi {
  private constructor(
    readonly url: string,
    private readonly version: string,
    readonly isPodman: boolean,
  ) {}

  static async connect({ url, version }: EngineAddress): Promise<EngineApi> {
    const { headers } = await exchange(url, 'GET', '/_ping', {})
    const offered = String(headers['api-version'] ?? NEWEST_VERSION)
    const negotiated = offered.localeCompare(NEWEST_VERSION, 'en', { numeric: true }) < 0 ? offered : NEWEST_VERSION
    return new EngineApi(url, version ?? negotiated, 'libpod-api-version' in headers)
  }

  async bytes(method: Method, path: string, request: ApiRequest = {}): Promise<Buffer> {
    return (await exchange(this.url, method, `/v${this.version}${path}`, request)).body
  }

  async json<T extends Json>(method: Method, path: string, request?: ApiRequest): Promise<T> {
    return JSON.parse((await this.bytes(method, path, request)).toString())
  }

  /** For work that reports as it goes. Its status is sent first, so a failure comes as one of the messages. */
  async progress(path: string, request: ApiRequest): Promise<ProgressMessage[]> {
    const lines = (await this.bytes('POST', path, request)).toString().split('\n')
    const messages = lines.filter((line) => line.trim()).map((line): ProgressMessage => JSON.parse(line))
    const errors = messages.flatMap(({ error }) => error?.trim() || [])
    if (errors.length > 0) throw new BrineError('failed', errors.join('\n'))
    return messages
  }
}

async function exchange(url: string, method: Method, path: string, request: ApiRequest) {
  const { query = {}, body, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS } = request
  const isArchive = body instanceof Readable
  const options = {
    ...endpointOf(url),
    ...PATIENT_WITH_EACH_ADDRESS,
    method,
    path: path + queryText(query),
    headers: { 'content-type': isArchive ? 'application/x-tar' : 'application/json', ...request.headers },
    timeout: timeoutSeconds * 1000,
    agent: false,
  }
  const startedAt = performance.now()
  const answer = await new Promise<{ response: IncomingMessage; body: Buffer }>((resolve, reject) => {
    const outgoing = (options.protocol === 'https:' ? httpsRequest : httpRequest)(options, (response) => {
      buffer(response).then((whole) => resolve({ response, body: whole }), reject)
    })
    outgoing.on('error', reject)
    outgoing.on('timeout', () => outgoing.destroy(new Error(`no answer for ${timeoutSeconds} s`)))
    if (!isArchive) outgoing.end(body && JSON.stringify(body))
    else {
      body.once('error', (error) => reject(new BrineError('failed', messageOf(error))))
      pipeline(body, outgoing, () => {})
    }
  }).catch((error: unknown) => {
    if (error instanceof BrineError) throw error
    throw new BrineError('unavailable', `cannot reach the container engine at ${url}: ${messageOf(error)}`)
  })
  const { statusCode: status = 0, headers } = answer.response
  trace(() => `container engine: ${method} ${path}: status ${status} in ${timeSince(startedAt)}`)
  // 304 is the answer to starting what runs, or stopping what does not.
  if (status < 300 || status === 304) return { headers, body: answer.body }
  throw new BrineError(ERROR_CODES[status] ?? 'failed', `Error ${status}: ${reasonIn(answer.body.toString())}`)
}

function endpointOf(url: string): RequestOptions {
  const [, socket] = /^(?:http\+)?unix:\/\/\/?(.+)$/.exec(url) ?? []
  if (socket !== undefined) return { socketPath: `/${socket}` }
  const [, scheme, host, port] = /^(tcp|https?):\/\/\[?([^/]+?)\]?:(\d+)\/?$/.exec(url) ?? []
  if (scheme !== undefined) return { protocol: scheme === 'https' ? 'https:' : 'http:', host, port }
  throw new BrineError('invalid', 'docker.url must be unix://PATH, tcp://HOST:PORT or https://HOST:PORT')
}

function queryText(query: Fields): string {
  const pairs = Object.entries(query).flatMap(([name, value]): [string, string][] =>
    value === undefined ? [] : [[name, typeof value === 'string' ? value : JSON.stringify(value)]],
  )
  return pairs.length === 0 ? '' : `?${new URLSearchParams(pairs)}`
}

function reasonIn(answer: string): string {
  try {
    return String(JSON.parse(answer).message ?? answer).trim()
  } catch {
    return answer.trim()
  }
}

/** Unless there is a terminal, output comes in frames, each with its stream's number and its length in eight bytes. */
export function splitOutput(framed: Buffer): { stdout: string; stderr: string; both: string } {
  const frames: { isError: boolean; data: Buffer }[] = []
  for (let at = 0; at < framed.length; ) {
    const isFrame = at + 8 <= framed.length && (framed.readUInt32LE(at) === 1 || framed.readUInt32LE(at) === 2)
    const end = isFrame ? at + 8 + framed.readUInt32BE(at + 4) : framed.length
    frames.push({ isError: isFrame && framed[at] === 2, data: framed.subarray(isFrame ? at + 8 : at, end) })
    at = end
  }
  const textOf = (chosen: typeof frames): string => Buffer.concat(chosen.map(({ data }) => data)).toString()
  return {
    stdout: textOf(frames.filter(({ isError }) => !isError)),
    stderr: textOf(frames.filter(({ isError }) => isError)),
    both: textOf(frames),
  }
}
