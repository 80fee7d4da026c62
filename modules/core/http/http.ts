import { STATUS_CODES } from 'node:http'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { loadJson } from '../../../shared/data/json/load.ts'
import { type Args, defaulted, required } from '../../../shared/data/params/params.ts'
import { flag, oneOf, text } from '../../../shared/data/params/types.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { loadYaml } from '../../../shared/data/yaml/load.ts'
import type { HttpResponse } from '../../../shared/system/http/client.ts'
import type { Context } from '../../api/context.ts'
import { defineFunction } from '../../api/function.ts'
import { bodyOf, keepTrying, REQUEST_PARAMS, send, UNSUPPORTED_REQUEST_ARGUMENTS, WAIT_PARAMS } from './request.ts'

const URL_PARAM = required(text, 'An `http://` or `https://` URL.')

const QUERY_PARAMS = {
  ...REQUEST_PARAMS,
  status: defaulted(flag, false, 'Adds `status` to the result.'),
  headers: defaulted(flag, false, "Adds the response's `headers` to the result."),
  text: defaulted(flag, false, 'Adds the body to the result as `text`, too.'),
  decode: defaulted(flag, false, 'Adds the parsed body to the result as `dict`.'),
  decode_type: defaulted(oneOf('auto', 'json', 'yaml', 'plain'), 'auto', 'The format. `auto` goes by Content-Type.'),
  decode_body: defaulted(flag, true, 'With False, the body is bytes even if it is UTF-8.'),
}

type QueryArgs = Args<typeof QUERY_PARAMS>

async function ask(context: Context, url: string, args: QueryArgs): Promise<Record<string, Plain | undefined>> {
  const response = await send(context, url, args)
  if ('error' in response) return { error: response.error, status: args.status ? 0 : undefined }
  const { status, headers } = response
  const body = args.decode_body ? bodyOf(response) : response.body
  if (status >= 400 && args.raise_error)
    return { status, error: `HTTP ${status}: ${STATUS_CODES[status] ?? 'Unknown'}`, body }
  const format = args.decode ? formatOf(response, args.decode_type) : undefined
  return {
    body,
    status: args.status ? status : undefined,
    headers: args.headers ? new Map(Array.from(headers, ([name, value]) => [capitalized(name), value])) : undefined,
    dict: format === undefined || format === 'plain' ? undefined : parse(response.body.toString(), format),
    text: args.text || format === 'plain' ? body : undefined,
  }
}

function formatOf({ headers }: HttpResponse, wanted: QueryArgs['decode_type']): string {
  if (wanted !== 'auto') return wanted
  return /json|yaml|xml/.exec(headers.get('content-type') ?? 'json')?.[0] ?? 'plain'
}

function parse(body: string, format: string): Value {
  if (format === 'xml') throw new BrineError('unsupported', 'Brine does not decode XML: use decode_type=plain')
  return format === 'json' ? loadJson(body) : loadYaml(body)
}

function capitalized(header: string): string {
  return header.replace(/\b[a-z]/g, (letter) => letter.toUpperCase())
}

export const query = defineFunction({
  name: 'http.query',
  summary: 'Makes an HTTP request. The result holds `body`, or `error` if the request failed.',
  examples: ['brine web1 http.query http://localhost:8080/health decode=True status=True'],
  effect: 'writes',
  params: {
    url: URL_PARAM,
    ...QUERY_PARAMS,
    test: defaulted(flag, false, 'Sends nothing, and gives an empty result.'),
  },
  unsupported: UNSUPPORTED_REQUEST_ARGUMENTS,
  async run(args, context) {
    if (args.test) return {}
    const result = await ask(context, args.url, args)
    if ('error' in result) context.fail()
    return result
  },
})

export const waitForSuccessfulQuery = defineFunction({
  name: 'http.wait_for_successful_query',
  summary: 'Repeats `http.query` until it gives no error.',
  effect: 'writes',
  params: { url: URL_PARAM, ...WAIT_PARAMS, ...QUERY_PARAMS },
  unsupported: UNSUPPORTED_REQUEST_ARGUMENTS,
  async run(args, context) {
    const attempt = (secondsLeft: number) =>
      ask(context, args.url, { ...args, timeout: Math.min(args.timeout, secondsLeft) })
    const result = await keepTrying(args, attempt, (each) => !('error' in each))
    if ('error' in result) context.fail()
    return result
  },
})
