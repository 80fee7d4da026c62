import { isUtf8 } from 'node:buffer'
import { dumpJson } from '../json/dump.ts'
import { percentEncode } from '../text/encodings.ts'
import { repr } from '../values/repr.ts'
import { dumpYaml } from '../yaml/dump.ts'

export type Secret = string | Uint8Array

/** Anything shorter, such as `no` or `admin`, would mangle output that has nothing to do with it. */
export const MIN_SECRET_LENGTH = 8

const URL_SAFE = /^[\w.~-]*$/
const MIME_WIDTH = 76
const MIME_LINES = new RegExp(`.{1,${MIME_WIDTH}}`, 'g')
const NEIGHBOURS = Buffer.alloc(2)

export function isLongEnough(text: string): boolean {
  return text.length >= 2 * MIN_SECRET_LENGTH || [...text].length >= MIN_SECRET_LENGTH
}

/** Bytes as text, one character each, which is how they are searched. */
export function asLatin1(data: Secret): string {
  return Buffer.from(data).toString('latin1')
}

/** The ways in which a secret may be written in output. There are none if it is too short to mask. */
export function formsOf(secret: Secret): string[] {
  const bytes = Buffer.from(secret)
  if (!isUtf8(bytes)) {
    if (bytes.length < MIN_SECRET_LENGTH) return []
    return [asLatin1(bytes), bytes.toString(), repr(bytes).slice(2, -1), ...base64Forms(bytes)].filter(isLongEnough)
  }
  const text = bytes.toString()
  const whole = text.trim()
  if (!isLongEnough(whole)) return []
  const forms = escapedForms(whole).concat(urlForms(whole), base64Forms(bytes))
  const trimmed = whole === text ? [] : base64Forms(Buffer.from(whole))
  const lines = /[\r\n]/.test(whole) ? whole.split(/[\r\n]+/).map((line) => line.trim()) : []
  return forms.concat(trimmed, lines.filter(isLongEnough).flatMap(escapedForms)).filter(isLongEnough)
}

/** As it is, and as it stands between the quotes of JSON, Python, YAML and the shell. */
function escapedForms(text: string): string[] {
  if (/^[ -~]*$/.test(text) && !/['"\\]/.test(text)) return [text]
  const quoted = [
    dumpJson(text),
    dumpJson(text, { ensureAscii: true }),
    repr(text),
    repr(Buffer.from(text)).slice(1),
  ].map((form) => form.slice(1, -1))
  // Python and YAML choose their quotes by the whole string that the secret is in, so the other choice is forced too.
  const yaml = [true, false].map((allowUnicode) => dumpYaml(`\0${text}`, { allowUnicode, width: -1 }).slice(3, -2))
  const forced = [repr(`"${text}`).slice(2, -1), ...yaml]
  const singleQuoted = ["''", `'"'"'`, `'\\''`].map((quote) => text.replaceAll("'", quote))
  return [text, asLatin1(text), ...quoted, ...forced, ...singleQuoted]
}

function urlForms(text: string): string[] {
  if (URL_SAFE.test(text)) return []
  const strict = percentEncode(text)
  return [strict, strict.replaceAll('%2F', '/'), strict.replaceAll('%20', '+')]
}

/** Encoded alone, and at each of the three places in a group where it may start inside something longer. */
function base64Forms(bytes: Buffer): string[] {
  const padded = Buffer.concat([NEIGHBOURS, bytes])
  const alone = bytes.toString('base64')
  const forms = [alone]
  for (const before of [0, 1, 2]) {
    // The characters at either end depend on the neighbours too.
    const [start, end] = [Math.ceil((before * 4) / 3), Math.floor(((before + bytes.length) * 4) / 3)]
    const form = padded.toString('base64', NEIGHBOURS.length - before).slice(start, end)
    forms.push(form)
    if (/[+/]/.test(form)) forms.push(padded.toString('base64url', NEIGHBOURS.length - before).slice(start, end))
  }
  return alone.length > MIME_WIDTH ? forms.concat(alone.match(MIME_LINES) ?? []) : forms
}
