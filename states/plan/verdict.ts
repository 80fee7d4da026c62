import { hash } from 'node:crypto'
import { structuredPatch } from 'diff'
import { looksBinary } from '../../modules/files/text/diff.ts'
import { encodeValue } from '../../shared/data/values/codec.ts'
import { fromPlain } from '../../shared/data/values/convert.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { MASK } from '../../shared/secrets/mask.ts'
import type { Secrets } from '../../shared/secrets/secrets.ts'
import { type Chunk, functionOf } from '../compile/lower.ts'
import { type Difference, type FileChange, isEdited, type StateChange } from './difference.ts'

export const VERDICT_KINDS = ['unchanged', 'changed', 'broken', 'unknown'] as const

/** What a plan says of one minion, masked. */
export interface Verdict {
  readonly kind: (typeof VERDICT_KINDS)[number]
  /** What its group shows besides `minions`. */
  readonly details: Dict
  /** Equal for minions that belong in one group. */
  readonly key: string
}

/** Gives the secrets to mask in these values. */
export type SecretsIn = (values: Value[]) => Secrets

const MAX_DIFF_LENGTH = 64 * 1024
const MAX_EDITS = 2000
const MAX_CAUSES = 20
const CONTENT_BEARING = new Set(['contents', 'context', 'defaults', 'dataset', 'content', 'text', 'repl'])

/** `identity` is what sets the group apart, where that is less than all that it shows. */
export function verdictOf(kind: Verdict['kind'], details: Dict, identity: Value = details): Verdict {
  return { kind, details, key: hash('sha256', encodeValue([kind, identity]), 'base64') }
}

const UNCHANGED = verdictOf('unchanged', new Dict())

export async function describeDifference(difference: Difference, secretsIn: SecretsIn): Promise<Verdict> {
  if (difference.kind === 'unchanged') return UNCHANGED
  const already = difference.wasBroken || undefined
  if (difference.kind === 'broken') {
    const distinct = new Map(difference.faults.map((fault) => [JSON.stringify(fault), { ...fault }]))
    const errors = fromPlain([...distinct.values()])
    return verdictOf('broken', Dict.of({ errors: secretsIn([errors]).mask(errors), already_broken: already }))
  }
  const states: Described[] = []
  for (const state of difference.states) states.push(await describeState(state, secretsIn))
  const details = Dict.of({ states: states.map(({ shown }) => shown), compiles_again: already })
  return verdictOf('changed', details, [difference.wasBroken, ...states.map(({ identity }) => identity)])
}

interface Described {
  readonly shown: Dict
  /** The same without the lines around each change, in which one host's file often differs from another's. */
  readonly identity: Value
}

async function describeState(state: StateChange, secretsIn: SecretsIn): Promise<Described> {
  const { before, after, reaction } = state
  const chunk = (after ?? before) as Chunk
  const isHidden = [before, after].some(
    (each) => each?.low.get('show_changes') === false || each?.low.get('show_diff') === false,
  )
  const head = Dict.of({
    id: chunk.id,
    function: functionOf(chunk),
    name: chunk.name,
    sls: chunk.sls,
    change:
      before === undefined ? 'added' : after === undefined ? 'removed' : isEdited(state) ? 'changed' : 'triggered',
    moved: state.isMoved || undefined,
    reaction: reaction?.action,
    triggered_by: reaction && [...new Set(reaction.causes.map(({ id }) => id))].slice(0, MAX_CAUSES),
  })
  const edited = after === undefined ? new Dict() : argumentsOf(state, isHidden)
  const secrets = secretsIn([head, edited])
  const shown = secrets.mask(head)
  if (edited.size > 0) shown.set('arguments', secrets.mask(edited, 'by key'))
  const files: Described[] = []
  for (const file of after === undefined ? [] : state.files) files.push(await describeFile(file, isHidden, secretsIn))
  const identity = [shown.copy(), ...files.map((file) => file.identity)]
  if (files.length > 0)
    shown.set(
      'files',
      files.map((file) => file.shown),
    )
  return { shown, identity }
}

function argumentsOf({ before, after, arguments: names, files }: StateChange, isHidden: boolean): Dict {
  const implied = before === undefined ? ['fun', 'name', '__sls__', '__env__'] : []
  if (files.length > 0) implied.push('contents')
  const shown = (name: string, value: Value | undefined): Value | undefined =>
    value !== undefined && isHidden && CONTENT_BEARING.has(name) ? MASK : value
  return new Dict(
    names
      .filter((name) => !implied.includes(name))
      .map((name) => [
        name,
        Dict.of({ old: shown(name, before?.low.get(name)), new: shown(name, after?.low.get(name)) }),
      ]),
  )
}

async function describeFile(file: FileChange, isHidden: boolean, secretsIn: SecretsIn): Promise<Described> {
  const { before, after } = file
  const path = secretsIn([file.path]).maskText(file.path)
  const change = before === undefined ? 'added' : after === undefined ? 'removed' : 'changed'
  const withoutDiff = (note?: string, identity: Value = null): Described => ({
    shown: Dict.of({ path, change, note }),
    identity: [path, change, note ?? null, identity],
  })
  if (after === undefined) return withoutDiff()
  if (isHidden) return withoutDiff('show_changes is off')
  const [was, is] = [before === undefined ? new Uint8Array() : await before.read(), await after.read()]
  const versions = [before?.version ?? null, after.version]
  if (was === undefined || is === undefined) return withoutDiff('too large to compare', versions)
  if (looksBinary(was) || looksBinary(is)) return withoutDiff('binary', versions)
  const texts = [was, is].map((bytes) => Buffer.from(bytes).toString()) as [string, string]
  if (texts[0] === texts[1]) return withoutDiff(before && 'its mode or encoding differs', versions)
  const diff = maskedDiff(...texts, secretsIn(texts))
  if (diff === undefined) return withoutDiff('too many lines differ', versions)
  const isCut = diff.length > MAX_DIFF_LENGTH
  return {
    shown: Dict.of({
      path,
      change,
      diff: isCut ? diff.slice(0, diff.lastIndexOf('\n', MAX_DIFF_LENGTH) + 1) : diff,
      note: isCut ? 'the rest of the diff is left out' : undefined,
    }),
    identity: [path, change, diff.replace(/^[ @].*\n/gm, '')],
  }
}

/**
 * The real texts are compared, so a secret that changes shows as a line that changes. Each is masked whole, since a
 * hunk may hold too little of a secret, such as the middle of a private key, for it to be recognised.
 */
function maskedDiff(before: string, after: string, secrets: Secrets): string | undefined {
  const options = { context: 3, maxEditLength: MAX_EDITS }
  const patch = before === '' ? wholeOf(after) : structuredPatch('', '', before, after, '', '', options)
  if (patch === undefined) return undefined
  const [oldLines, newLines] = [secrets.maskLines(before), secrets.maskLines(after)]
  const hunks = patch.hunks.map(({ oldStart, oldLines: oldCount, newStart, newLines: newCount, lines }) => {
    let [oldAt, newAt] = [oldStart - 1, newStart - 1]
    const masked = lines.map((line) => {
      if (line.startsWith('-')) return `-${oldLines[oldAt++]}`
      if (line.startsWith('+')) return `+${newLines[newAt++]}`
      if (!line.startsWith(' ')) return line
      const [old, current] = [oldLines[oldAt++], newLines[newAt++]]
      return ` ${old === line.slice(1) ? current : old}`
    })
    return `@@ -${oldStart},${oldCount} +${newStart},${newCount} @@\n${masked.join('\n')}\n`
  })
  return hunks.join('')
}

/** The patch that makes a text from nothing, without the search, whose time grows with the square of the lines. */
function wholeOf(text: string) {
  const lines = text
    .replace(/\n$/, '')
    .split('\n')
    .map((line) => `+${line}`)
  return { hunks: [{ oldStart: 0, oldLines: 0, newStart: 1, newLines: lines.length, lines }] }
}
