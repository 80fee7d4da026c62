import { TextDecoder } from 'node:util'
import { accepts } from 'hono/accepts'
import { HTTPException } from 'hono/http-exception'
import type { ContentfulStatusCode } from 'hono/utils/http-status'
import { appendTo } from '../../../shared/base/collections/append-to.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { parseArguments } from '../../../shared/cli/arguments.ts'
import { jsonText } from '../../../shared/data/json/json-text.ts'
import { loadJson } from '../../../shared/data/json/load.ts'
import { fromPlain, type Plain } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { dumpYaml } from '../../../shared/data/yaml/dump.ts'
import { refuseGrowth } from '../../../shared/data/yaml/growth.ts'
import { loadYaml } from '../../../shared/data/yaml/load.ts'
import type { Exchange } from './exchange.ts'

const MAX_LOWS = 1000
const MAX_GROWTH = 2 ** 20
const JSON_TYPE = 'application/json'
const YAML_TYPE = 'application/x-yaml'

type Decode = (bytes: Uint8Array) => string
type Reader = (body: Buffer, decode: Decode) => Value

const asText =
  (read: (text: string) => Value): Reader =>
  (body, decode) =>
    read(decode(body))

const READERS = new Map<string, Reader>([
  [JSON_TYPE, asText(loadJson)],
  ['application/x-www-form-urlencoded', readForm],
  [YAML_TYPE, asText(loadYaml)],
  ['application/yaml', asText(loadYaml)],
  ['text/yaml', asText(loadYaml)],
  ['text/plain', asText(readPlain)],
])

/** Null if it is empty, and undefined if its type is not one that holds data. */
export async function readBody(c: Exchange): Promise<Value | undefined> {
  const { body, type, charset } = await contentOf(c)
  if (body.length === 0) return null
  // A character that was replaced would change the command, the path or the password that it is in.
  const value = READERS.get(type)?.(body, decoderOf(charset, { fatal: true }))
  refuseGrowth(value ?? null, body.length + MAX_GROWTH)
  return value
}

/** The body as near to text as it comes. */
export async function readText(c: Exchange): Promise<string> {
  const { body, charset } = await contentOf(c)
  return decoderOf(charset, { fatal: false })(body)
}

async function contentOf(c: Exchange): Promise<{ body: Buffer; type: string; charset: string }> {
  const body = Buffer.from(await c.req.arrayBuffer())
  const header = (c.req.header('content-type') ?? '').toLowerCase()
  const [type = ''] = header.split(';')
  // Windows PowerShell writes its files as UTF-16, and only their first bytes say so.
  const marked = body[0] === 0xff && body[1] === 0xfe ? 'utf-16le' : undefined
  return { body, type: type.trim(), charset: marked ?? /;\s*charset="?([^";\s]+)/.exec(header)?.[1] ?? 'utf-8' }
}

function decoderOf(charset: string, options: { fatal: boolean }): Decode {
  let decoder: TextDecoder
  try {
    decoder = new TextDecoder(charset, options)
  } catch {
    throw new HTTPException(415, { message: `the charset '${charset}' is not supported; use UTF-8` })
  }
  return (bytes) => {
    try {
      return decoder.decode(bytes)
    } catch {
      throw new BrineError('invalid', `the body is not valid ${charset}; name its charset in the Content-Type`)
    }
  }
}

/** The body as a list of what Salt calls lows: dicts that each ask for one thing. */
export async function readLows(c: Exchange): Promise<Dict[]> {
  const body = await readBody(c)
  if (body === undefined)
    throw new HTTPException(415, { message: `the Content-Type must be one of ${[...READERS.keys()].join(', ')}` })
  if (body === null) return []
  const lows = Array.isArray(body) ? body : [body]
  if (lows.length > MAX_LOWS) throw new BrineError('limit', `a body may hold up to ${MAX_LOWS} objects`)
  if (lows.every((low) => low instanceof Dict)) return lows
  throw new BrineError('invalid', 'the body must be an object, or a list of objects')
}

export async function readObject(c: Exchange): Promise<Dict> {
  const [object, ...more] = await readLows(c)
  if (object === undefined || more.length > 0) throw new BrineError('invalid', 'the body must be one object')
  return object
}

/** As in Salt, a field that is repeated is a list, an empty one is left out, and `arg` and `kwarg` are YAML. */
function readForm(body: Buffer, decode: Decode): Dict {
  const fields = new Map<string, Value[]>()
  for (const field of body.toString('latin1').split('&')) {
    const [name = '', written = ''] = field.split(/=(.*)/s, 2).map((part) => decode(unescaped(part)))
    if (written === '') continue
    appendTo(fields, name, name === 'arg' || name === 'kwarg' ? readWord(written) : written)
  }
  return new Dict(
    Array.from(fields, ([name, values]) => [name, name === 'arg' || values.length > 1 ? values : (values[0] ?? null)]),
  )
}

/** `URLSearchParams` knows only UTF-8, and replaces what is not. */
function unescaped(part: string): Buffer {
  const byte = (_escape: string, hex: string): string => String.fromCharCode(Number.parseInt(hex, 16))
  return Buffer.from(part.replaceAll('+', ' ').replace(/%([\da-f]{2})/gi, byte), 'latin1')
}

/** `name=value` stays as it is, for the client to read. */
function readWord(word: string): Value {
  const [value = word] = parseArguments([word]).positional
  return value
}

function readPlain(body: string): Value {
  try {
    return loadJson(body)
  } catch (error) {
    if (error instanceof BrineError) return body
    throw error
  }
}

/** Answers as Salt does: in JSON, unless the client prefers YAML. */
export function reply(c: Exchange, body: Plain, status: ContentfulStatusCode = 200): Response {
  const type = accepts(c, { header: 'Accept', supports: [JSON_TYPE, YAML_TYPE], default: JSON_TYPE })
  const value = fromPlain(body)
  const text = type === YAML_TYPE ? dumpYaml(value, { flowStyle: false }) : jsonText(value)
  return c.body(text, status, { 'content-type': type })
}
