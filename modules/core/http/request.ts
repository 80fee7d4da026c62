import { isUtf8 } from 'node:buffer'
import { readFile } from 'node:fs/promises'
import { setTimeout as delay } from 'node:timers/promises'
import { hasCode } from '../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, optional } from '../../../shared/data/params/params.ts'
import { either, flag, listOf, mapOf, oneOf, oneOrMore, text } from '../../../shared/data/params/types.ts'
import { type HttpRequest, type HttpResponse, httpRequest } from '../../../shared/system/http/client.ts'
import { seconds, textOrBytes } from '../../api/argument-types.ts'
import type { Context } from '../../api/context.ts'
import { configuredProxy } from '../../api/proxy.ts'

const fields = mapOf(oneOrMore(text))

export const REQUEST_PARAMS = {
  method: defaulted(text, 'GET', 'The HTTP method.'),
  params: optional(fields, 'Fields to add to the query of the URL.'),
  data: optional(either(textOrBytes, fields), 'The body. A dict is sent as a form.'),
  data_file: optional(text, 'A local file that holds the body.'),
  header_dict: optional(mapOf(text), 'Headers to send.'),
  header_list: optional(listOf(text), 'Headers to send, each as `Name: value`.'),
  username: optional(text, 'For basic authentication.'),
  password: optional(text, 'For basic authentication.'),
  verify_ssl: defaulted(flag, true, "Checks the server's certificate."),
  ca_bundle: optional(text, 'A PEM file of certificate authorities to trust in place of the usual ones.'),
  agent: optional(text, 'The User-Agent header.'),
  timeout: defaulted(seconds, 3600, 'The longest that one request may take.'),
  backend: optional(oneOf('tornado', 'requests', 'urllib2'), 'Has no effect.'),
  raise_error: defaulted(flag, true, 'With False, a status of 400 or more is a result like any other.'),
}

export const WAIT_PARAMS = {
  wait_for: defaulted(seconds, 300, 'How long to go on trying.'),
  request_interval: defaulted(seconds, 1, 'The pause between tries.'),
}

export const UNSUPPORTED_REQUEST_ARGUMENTS =
  'auth cert cookies cookie_jar data_render header_file header_render template_dict text_out headers_out decode_out formdata stream opts test_url'.split(
    ' ',
  )

type RequestArgs = Args<typeof REQUEST_PARAMS>

/** The response, whatever its status, or the reason why none came. */
export async function send(
  context: Context,
  url: string,
  args: RequestArgs,
): Promise<HttpResponse | { readonly error: string }> {
  try {
    return await httpRequest({ ...(await toRequest(url, args)), proxy: configuredProxy(context) })
  } catch (error) {
    if (hasCode(error, 'unavailable')) return { error: error.message }
    throw error
  }
}

async function toRequest(url: string, args: RequestArgs): Promise<HttpRequest> {
  const { username, password = '' } = args
  const data = args.data_file === undefined ? args.data : await readFile(args.data_file)
  const headers = new Map<string, string>()
  if (data !== undefined) headers.set('content-type', 'application/x-www-form-urlencoded')
  if (args.agent !== undefined) headers.set('user-agent', args.agent)
  const listed = (args.header_list ?? []).map((line) => line.split(/:(.*)/s))
  for (const [name = '', value = ''] of [...listed, ...(args.header_dict ?? [])])
    headers.set(name.trim().toLowerCase(), value.trim())
  return {
    url: args.params?.size ? withQuery(url, encodeForm(args.params)) : url,
    method: args.method,
    headers,
    body: data instanceof Map ? encodeForm(data) : data,
    auth: username === undefined ? undefined : { username, password },
    verifyTls: args.verify_ssl,
    caBundle: args.ca_bundle,
    timeoutMs: args.timeout * 1000,
  }
}

function withQuery(url: string, query: string): string {
  const bare = url.replace(/#.*/s, '')
  return `${bare}${bare.includes('?') ? '&' : '?'}${query}`
}

function encodeForm(form: ReadonlyMap<string, string[]>): string {
  const encoded = new URLSearchParams()
  for (const [name, values] of form) for (const value of values) encoded.append(name, value)
  return encoded.toString()
}

export function bodyOf({ body }: HttpResponse): string | Uint8Array {
  return isUtf8(body) ? body.toString() : body
}

/** Tries until `succeeded` or the time is up, and gives the last result. A try is told how many seconds it has. */
export async function keepTrying<T>(
  { wait_for, request_interval }: Args<typeof WAIT_PARAMS>,
  attempt: (secondsLeft: number) => Promise<T>,
  succeeded: (result: T) => boolean,
): Promise<T> {
  const deadline = performance.now() + wait_for * 1000
  const left = (): number => (deadline - performance.now()) / 1000
  for (;;) {
    const result = await attempt(Math.max(Math.ceil(left()), 1))
    if (succeeded(result) || left() <= 0) return result
    await delay(Math.min(request_interval, left()) * 1000)
  }
}
