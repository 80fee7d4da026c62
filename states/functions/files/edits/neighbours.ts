import { hostFiles } from '../../../../modules/files/backend.ts'
import { BLOCK_PARAMS } from '../../../../modules/files/edits/block.ts'
import { appendTo } from '../../../../shared/base/collections/append-to.ts'
import { remember } from '../../../../shared/base/collections/remember.ts'
import { isExpected } from '../../../../shared/base/errors/brine-error.ts'
import { bareLines } from '../../../../shared/base/text/lines.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { str } from '../../../../shared/data/values/repr.ts'
import type { Probe } from '../../../api/state.ts'
import { argumentsOf, field, isSameState } from '../../lowstate.ts'
import { ADDED_TEXT_PARAMS, chunksOf } from './added-text.ts'

// What the run's other states put in the file that a state edits, so that it does not take their lines for its own.

const EDITS = new Set(['append', 'blockreplace', 'keyvalue', 'line', 'prepend', 'replace'])
const editsByFile = new WeakMap<readonly Dict[], Map<string | undefined, Dict[]>>()
const addedLines = new WeakMap<Dict, Promise<string[]>>()

function otherEdits(probe: Probe, path: string): Dict[] {
  const fileAt = (name: string) => probe.read(hostFiles).wayTo(name).at(-1)
  const byFile = remember(editsByFile, probe.lowstate, () => {
    const edits = new Map<string | undefined, Dict[]>()
    for (const low of probe.lowstate)
      if (low.get('state') === 'file' && EDITS.has(field(low, 'fun')) && !field(low, 'name').includes('\0'))
        appendTo(edits, fileAt(field(low, 'name')), low)
    return edits
  })
  return (byFile.get(fileAt(path)) ?? []).filter((low) => !isSameState(low, probe.low))
}

export function otherBlocks(probe: Probe, path: string): { start: string; end: string }[] {
  return otherEdits(probe, path)
    .flatMap((low) => (low.get('fun') === 'blockreplace' && argumentsOf(low, BLOCK_PARAMS)) || [])
    .map((args) => ({ start: args.marker_start.trim(), end: args.marker_end.trim() }))
}

/** The lines of `text` that other states keep there, without the space around them. */
export async function linesOfOthers(probe: Probe, path: string, text: string): Promise<Set<string>> {
  const found: string[][] = []
  for (const low of otherEdits(probe, path)) found.push(await remember(addedLines, low, () => linesAddedBy(low, probe)))
  const lines = bareLines(text).map((line) => line.trim())
  for (const { start, end } of otherBlocks(probe, path)) {
    const first = lines.indexOf(start)
    if (first >= 0) found.push(lines.slice(first, lines.findIndex((line, at) => at > first && line.endsWith(end)) + 1))
  }
  return new Set(found.flat().map((line) => line.trim()))
}

async function linesAddedBy(low: Dict, probe: Probe): Promise<string[]> {
  return (await textsAddedBy(low, probe)).flatMap(bareLines)
}

async function textsAddedBy(low: Dict, probe: Probe): Promise<string[]> {
  switch (low.get('fun')) {
    case 'line':
      return field(low, 'mode').toLowerCase() === 'delete' ? [] : [field(low, 'content')]
    case 'replace':
      return [field(low, 'repl'), field(low, 'not_found_content')]
    case 'keyvalue': {
      const several = low.get('key_values')
      const pairs = several instanceof Dict ? several : new Dict([[field(low, 'key'), low.get('value') ?? null]])
      return Array.from(pairs, ([key, value]) => `${str(key)}${field(low, 'separator') || '='}${str(value)}`)
    }
    case 'blockreplace':
      return []
    default:
      try {
        const args = argumentsOf(low, ADDED_TEXT_PARAMS)
        return args ? await chunksOf(probe, field(low, 'name'), args) : []
      } catch (error) {
        // That state fails in its own turn, and adds nothing.
        if (isExpected(error)) return []
        throw error
      }
  }
}
