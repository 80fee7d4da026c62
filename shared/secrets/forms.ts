import { isUtf8 } from 'node:buffer'
import { getFips, hash } from 'node:crypto'
import { percentEncode } from '../base/text/encodings.ts'
import { dumpJson, unicodeEscape } from '../data/json/dump.ts'
import { escapeRegex } from '../data/python/regex.ts'
import { repr } from '../data/values/repr.ts'
import { escapeText } from '../data/yaml/quoting.ts'

export type Secret = string | Uint8Array

/** From this length, a secret is masked wherever it stands. `no` or `admin` would mangle unrelated output. */
export const MIN_SECRET_LENGTH = 8
export const MIN_SHORT_LENGTH = 4
const MIN_PHRASE_LENGTH = 12

const ENTITIES: Readonly<Record<string, string>> = {
  '&': '&amp;',
  '<': '&lt;',
  '>': '&gt;',
  '"': '&#34;',
  "'": '&#39;',
}
/** A host in FIPS mode has no MD5. */
const DIGESTS = [...(getFips() ? [] : ['md5']), 'sha1', 'sha256', 'sha512']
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

/** Whether it is looked for in text. A short one is, unless it is a word or a small number, which turn up anywhere. */
export function isMaskable(secret: Secret): boolean {
  if (typeof secret !== 'string') return secret.length >= MIN_SECRET_LENGTH
  const text = secret.trim()
  if (isLongEnough(text)) return true
  return [...text].length >= MIN_SHORT_LENGTH && /^[!-~]+$/.test(text) && !/^(?:[a-z]+|[\d.]{0,5})$/i.test(text)
}

/** Such a secret is likely to be part of other words or numbers by chance, as `postgres` is of `postgresql`. */
export function isPlainWord(text: string): boolean {
  return /^(?:\p{Lu}?\p{Ll}{1,15}|\p{Lu}{1,15}|\d{1,15})$/u.test(text)
}

/** The ways in which a secret may be written in output. There are none if it is too short to mask. */
export function formsOf(secret: Secret): string[] {
  const bytes = Buffer.from(secret)
  if (!isUtf8(bytes)) {
    if (bytes.length < MIN_SECRET_LENGTH) return []
    const texts = [asLatin1(bytes), bytes.toString(), repr(bytes).slice(2, -1)]
    return texts.concat(base64Forms(bytes), digestForms(bytes)).filter(isLongEnough)
  }
  const text = bytes.toString()
  const whole = text.trim()
  if (!isMaskable(whole)) return []
  const trimmed = whole === text ? [] : base64Forms(Buffer.from(whole))
  const lines = /[\r\n]/.test(whole) ? whole.split(/[\r\n]+/).map((line) => line.trim()) : []
  const forms = escapedForms(whole).concat(urlForms(whole), base64Forms(bytes), trimmed, digestForms(bytes))
  return [whole, ...forms.concat(lines.filter(isLongEnough).flatMap(escapedForms)).filter(isLongEnough)]
}

/** Each three words in a row of a long phrase. A diff may show just one of the lines that it was folded over. */
export function phrasesOf(secret: Secret): string[] {
  const text = (typeof secret === 'string' ? secret : Buffer.from(secret).toString()).trim()
  if (text.includes('\n')) return []
  const words = text.split(' ')
  return words
    .slice(2)
    .map((_last, index) => words.slice(index, index + 3).join(' '))
    .filter((phrase) => phrase.length >= MIN_PHRASE_LENGTH)
}

/** As it is, and as it stands in JSON, Python, YAML, HTML, XML, a regular expression and the shell. */
function escapedForms(text: string): string[] {
  if (/^\w*$/.test(text)) return [text]
  if (/^[ -~]*$/.test(text) && !/['"\\<>&]/.test(text)) return [text, escapeRegex(text)]
  const html = text.replace(/[&<>"']/g, (char) => ENTITIES[char] ?? char)
  const xml = html.replaceAll('&#34;', '&quot;').replaceAll('&#39;', "'")
  const once = new Set([
    ...quotedForms(text),
    ...[html, xml, xml.replaceAll('&quot;', '"'), escapeRegex(text), asLatin1(text)],
    inJson(text, true).replace(/[<>&']/g, unicodeEscape),
    repr(text).slice(1, -1),
    repr(Buffer.from(text)).slice(2, -1),
    // Python and YAML choose their quotes by the whole string that the secret is in, so the other choice is forced too.
    repr(`"${text}`).slice(2, -1),
    escapeText(text, true),
    escapeText(text, false),
  ])
  // Once more, for JSON within JSON, or within a command line.
  return [...new Set([...once].flatMap(quotedForms))]
}

function quotedForms(text: string): string[] {
  const singleQuoted = ["''", `'"'"'`, `'\\''`].map((quote) => text.replaceAll("'", quote))
  return [text, inJson(text, false), inJson(text, true), ...singleQuoted]
}

function inJson(text: string, ensureAscii: boolean): string {
  return dumpJson(text, { ensureAscii }).slice(1, -1)
}

/** A password is soon guessed from its plain hash. */
function digestForms(bytes: Buffer): string[] {
  return DIGESTS.map((algorithm) => hash(algorithm, bytes))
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
