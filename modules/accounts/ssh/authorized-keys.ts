import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { bareLines, joinLines, terminated } from '../../../shared/base/text/lines.ts'
import { isKeyData, KEY_TYPE } from './public-key.ts'

export interface AuthorizedKey {
  /** As in the file: parted by commas. */
  readonly options: string
  readonly enc: string
  readonly key: string
  readonly comment: string
}

/** sshd's own rule: the options end at the first space outside quotes. */
const OPTIONS = /(?:[^\s"]|"(?:\\.|[^"\\])*")+/
const LINE = new RegExp(String.raw`^(?:(${OPTIONS.source})\s+)??(${KEY_TYPE.source})\s+(\S+)\s*(.*)$`, 's')

function parseLine(line: string): AuthorizedKey | undefined {
  const [, options = '', enc, key, comment = ''] = LINE.exec(line.trim()) ?? []
  return enc && key && !line.trimStart().startsWith('#') ? { options, enc, key, comment } : undefined
}

export function parseKeys(text: string): AuthorizedKey[] {
  return bareLines(text).flatMap((line) => parseLine(line) ?? [])
}

export function splitOptions(options: string): string[] {
  return options.match(/(?:[^,"]|"(?:\\.|[^"\\])*")+/g) ?? []
}

/** Reads a whole line, or a bare key with or without a comment. `defaults` fill in what that leaves out. */
export function readKey(written: string, defaults: Omit<AuthorizedKey, 'key'>): AuthorizedKey {
  const [, key = '', comment = ''] = /^(\S*)\s*(.*)$/s.exec(written.trim()) ?? []
  const found = parseLine(written) ?? { options: '', enc: defaults.enc, key, comment }
  return { ...found, options: found.options || defaults.options, comment: found.comment || defaults.comment }
}

export function keyStatus(text: string, wanted: AuthorizedKey): 'add' | 'update' | 'exists' {
  const spelling = (key: AuthorizedKey) => formatKey({ ...key, comment: key.comment.trim().replace(/\s+/g, ' ') })
  const present = parseKeys(text).filter(({ key }) => key === wanted.key)
  if (present.length === 0) return 'add'
  return present.every((key) => spelling(key) === spelling(wanted)) ? 'exists' : 'update'
}

export function setKey(text: string, wanted: AuthorizedKey): string {
  const line = formatKey(wanted)
  const readBack = parseLine(line)
  if (
    !isKeyData(wanted.key) ||
    /[\0\r\n]/.test(line) ||
    readBack?.key !== wanted.key ||
    readBack.options !== wanted.options
  )
    throw new BrineError(
      'invalid',
      'Invalid public ssh key: it must be one line of options, type, key in base 64 and comment',
    )
  const status = keyStatus(text, wanted)
  if (status === 'exists') return text
  return status === 'add' ? `${terminated(text)}${line}\n` : replaceKey(text, wanted.key, [line])
}

export function removeKey(text: string, key: string): string {
  return parseKeys(text).some((present) => present.key === key) ? replaceKey(text, key, []) : text
}

function replaceKey(text: string, key: string, replacement: readonly string[]): string {
  const lines = bareLines(text).map((line) => line.trim())
  return joinLines(lines.filter(Boolean).flatMap((line) => (parseLine(line)?.key === key ? replacement : line)))
}

function formatKey({ options, enc, key, comment }: AuthorizedKey): string {
  return `${options && `${options} `}${enc} ${key} ${comment}`
}
