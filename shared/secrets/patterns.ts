import type { Span } from './finder.ts'
import { isMaskable } from './forms.ts'
import { MASK } from './mask.ts'

// Secrets that are known by their form, wherever they come from. A minion's text reaches these expressions on the
// master, so every repetition that could be tried again from many places is bounded.

/** What tells an assignment of a secret from any other. */
export interface Names {
  readonly hint: RegExp
  namesSecret(name: string): boolean
  isAssignedSecret(name: string, value: string): boolean
}

/** The largest keys in use take about 13,000 characters. */
export const MAX_KEY_LENGTH = 32_768

const ARMOR = /----[- ](BEGIN|END) ([A-Za-z\d ]{0,40})-?----/g
const KEY_LABEL = /PRIVATE KEY|OpenVPN (?:Static|tls)/
/** Any armor in base64, as Kubernetes and many pillars keep it. */
const ENCODED_ARMOR = 'LS0tLS1CRUdJTi'
const ENCODED = new RegExp(String.raw`${ENCODED_ARMOR}[\w+/]{40,}=*(?:\r?\n[ \t+-]{0,80}[\w+/]{16,}=*)*`, 'g')
const PUTTY_KEY = /(Private-Lines: \d+)((?:[^A-Za-z\d]{1,80}[A-Za-z\d][A-Za-z\d+/=]*(?![\w-]))+)/g
const BASE64_LINE = /[A-Za-z\d+/]{20}/
/** A line of a key, behind whatever a diff, an indentation or a listing has put before it. */
const KEY_LINE = /[A-Za-z\d/\\][^\r\n]*/g
/** What can follow the start of a key whose end is missing: long runs of base64, and perhaps a short one. */
const KEY_START = /(?:[^A-Za-z\d]{1,80}[A-Za-z\d][A-Za-z\d+/=]{15,})+(?:[^A-Za-z\d]{1,80}[A-Za-z\d+/=]{1,15}\s*$)?/y

/** In each, the first group is the secret, and ends the match. */
const CREDENTIALS = [
  /:\/\/[^\s/:@]{0,200}:([^\s/"<>]{1,500})(?=@[\w[])/g,
  /:\/\/([\w-]{20,500})(?=@\w)/g,
  /\b[Aa]uthorization["']?[:=] ?["']?(?:[Bb]earer|[Bb]asic|[Tt]oken) ([\w.~+/=-]{8,})/g,
  // A hash that is the whole of a result is what was asked for.
  /(?!^)(\$(?:[156y7]|2[abxy]|apr1|gy|argon2i?d?)\$[\w./=,+$-]{20,})/g,
  /\b(?:IDENTIFIED BY|identified by|PASSWORD) '([^'\n]{1,500})(?=')/g,
  /\b(?:mysql|mariadb)[\w-]{0,10} (?:[^\n|;]{0,200}? )?-p["']?([^\s"']+)/g,
  /\bsshpass -p ?["']?([^\s"']+)/g,
  /\bcurl (?:[^\n|;]{0,200}? )?(?:-u|--user) ["']?[^\s:]{1,100}:([^\s"']+)/g,
  /\b(AGE-SECRET-KEY-1[A-Z\d]{58})/g,
  /\bbrine-secret-key-v1 ([\w+/]{43}=)/g,
]

/** As an expression that ignores case, it matches a part of each of the forms above. */
export const FORM_HINT = String.raw`@|\$|----[- ][be]|ls0t|private-|authoriz|identified|password|mysql|mariadb|sshpass|curl |age-s|brine-secret`

/** It stands for a secret that is elsewhere. */
const REFERENCE = /^(?:\$[A-Z_]+$|\$[{(]|\{[{%]|%[({]|<\w+>$)/
/** Joins the parts of a state's tag, of which a command line may be one. */
const TAG_SEPARATOR = '_|-'

const NAME_CHARACTER = /[\w.-]/
const MAX_NAME_LENGTH = 100
const REST_OF_NAME = /[\w.-]*/y
const QUOTED = String.raw`\\"(.{1,1000}?)\\"|"((?:[^"\\\n]|\\.){1,1000})"|'((?:[^'\n]|''){1,1000})'`
const afterName = (source: string): RegExp => new RegExp(source, 'dy')
const ASSIGNED = [
  afterName(String.raw`\\?["']?[ \t]{0,40}(?:=>|[=:])[ \t]{0,40}(?:${QUOTED})`),
  afterName(String.raw`[ \t]{1,40}=[ \t]{1,40}([^\s"'][^\r\n]{0,1000})`),
  afterName(String.raw`=([^\s"'=][^\s"']{0,4000})`),
  // With more words, it is a message.
  afterName(String.raw`:[ \t]{1,40}([^\s"'|>[{]\S{0,1000})(?=\r?\n|$)`),
  afterName(String.raw`>([^<>\n]{1,1000})</`),
]
const IN_QUERY = [afterName(String.raw`=([^\s"'&#]{1,4000})`)]
const AFTER_FLAG = [...ASSIGNED, afterName(String.raw` (?:${QUOTED}|([^\s"'<[|&;>-][^\s"']{0,4000}))`)]

/** In no order, and they may overlap. */
export function spansByForm(text: string, names: Names): Span[] {
  const lines = privateKeys(text).flatMap(([start, end]) =>
    Array.from(text.slice(start, end).matchAll(KEY_LINE), ({ index, 0: line }): Span => {
      return [start + index, start + index + line.length]
    }),
  )
  return lines.concat(credentials(text), assignments(text, names))
}

/** The keys and passwords inside a value, so that they are known again when they stand alone or are encoded. */
export function embeddedSecrets(text: string): string[] {
  return privateKeys(text)
    .concat(credentials(text))
    .map(([start, end]) => text.slice(start, end).trim())
    .filter(isMaskable)
}

/** Where a private key begins whose end has yet to come. */
export function openKeyAt(text: string): number | undefined {
  const at = text.lastIndexOf('-----BEGIN ')
  const isOpen = at >= 0 && KEY_LABEL.test(text.slice(at, at + 60)) && !/-----END .*-----/.test(text.slice(at))
  return isOpen ? at : undefined
}

function privateKeys(text: string): Span[] {
  const spans = KEY_LABEL.test(text) ? armoredKeys(text) : []
  if (text.includes(ENCODED_ARMOR)) {
    for (const { index, 0: encoded } of text.matchAll(ENCODED))
      if (KEY_LABEL.test(Buffer.from(encoded, 'base64').toString('latin1'))) spans.push([index, index + encoded.length])
  }
  if (text.includes('Private-Lines: ')) {
    for (const { index, 0: whole, 1: heading = '' } of text.matchAll(PUTTY_KEY))
      spans.push([index + heading.length, index + whole.length])
  }
  return spans
}

/** What is between the armor of each. A diff or `head` may show only one end. */
function armoredKeys(text: string): Span[] {
  const marks = Array.from(text.matchAll(ARMOR), ({ index, 0: whole, 1: side, 2: label = '' }) => ({
    start: index,
    end: index + whole.length,
    begins: side === 'BEGIN',
    isKey: KEY_LABEL.test(label),
  }))
  return marks.flatMap(({ start, end, begins, isKey }, index): Span[] => {
    const [previous, next] = [marks[index - 1], marks[index + 1]]
    if (!isKey) return []
    if (!begins) return previous?.begins && previous.isKey ? [] : keyBefore(text, previous?.end ?? 0, start)
    const body = text.slice(end, next?.start)
    if (next !== undefined && !next.begins) return BASE64_LINE.test(body) ? [[end, next.start]] : []
    KEY_START.lastIndex = 0
    return KEY_START.test(body.slice(0, MAX_KEY_LENGTH)) ? [[end, end + KEY_START.lastIndex]] : []
  })
}

function keyBefore(text: string, from: number, end: number): Span[] {
  const lines = text.slice(Math.max(from, end - MAX_KEY_LENGTH), end).split('\n')
  // The last is what comes before the armor in its own line, and the key's last line may be short.
  const isOfKey = (line: string, index: number): boolean =>
    index === lines.length - 1 || (index === lines.length - 2 ? /^\W{0,80}\S*\s?$/.test(line) : BASE64_LINE.test(line))
  const own = lines.slice(lines.findLastIndex((line, index) => !isOfKey(line, index)) + 1)
  return own.length > 1 ? [[end - own.join('\n').length, end]] : []
}

function credentials(text: string): Span[] {
  const spans: Span[] = []
  for (const pattern of CREDENTIALS) {
    pattern.lastIndex = 0
    for (let match = pattern.exec(text); match !== null; match = pattern.exec(text)) {
      const written = match[1] ?? ''
      const [start, secret] = [pattern.lastIndex - written.length, literalPart(written)]
      if (secret !== '') spans.push([start, start + secret.length])
    }
  }
  return spans
}

/** Such as `password = x`, `"api_key": "x"`, `PGPASSWORD=x` and `--token x`. */
function assignments(text: string, names: Names): Span[] {
  const spans: Span[] = []
  const { hint } = names
  hint.lastIndex = 0
  for (let found = hint.exec(text); found !== null; found = hint.exec(text)) {
    let start = found.index
    while (found.index - start < MAX_NAME_LENGTH && NAME_CHARACTER.test(text.charAt(start - 1))) start--
    REST_OF_NAME.lastIndex = hint.lastIndex
    REST_OF_NAME.test(text)
    hint.lastIndex = REST_OF_NAME.lastIndex
    const [name, before] = [text.slice(start, hint.lastIndex), text.charAt(start - 1)]
    if (name.length > MAX_NAME_LENGTH || (before === '/' && text[hint.lastIndex] !== '=')) continue
    const bareName = name.replace(/^-+/, '')
    if (!names.namesSecret(bareName)) continue
    const forms = before === '?' || before === '&' ? IN_QUERY : name.startsWith('--') ? AFTER_FLAG : ASSIGNED
    const [at, end] = valueAt(text, hint.lastIndex, forms) ?? []
    if (at === undefined) continue
    const value = literalPart(text.slice(at, end))
    if (!names.isAssignedSecret(bareName, value)) continue
    spans.push([at, at + value.length])
    hint.lastIndex = at + value.length
  }
  return spans
}

function valueAt(text: string, at: number, forms: readonly RegExp[]): Span | undefined {
  for (const form of forms) {
    form.lastIndex = at
    const span = form.exec(text)?.indices?.slice(1).find(Boolean)
    if (span !== undefined) return span
  }
  return undefined
}

/** Empty if there is nothing to hide. */
function literalPart(written: string): string {
  const [value = ''] = written.split(TAG_SEPARATOR, 1)
  return value === MASK || REFERENCE.test(value) ? '' : value
}
