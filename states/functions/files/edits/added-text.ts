import { hostFiles } from '../../../../modules/files/backend.ts'
import { fileSources } from '../../../../modules/files/sources/backend.ts'
import { sourceList } from '../../../../modules/files/sources/params.ts'
import { readUtf8 } from '../../../../modules/files/text/encoding.ts'
import { BrineError } from '../../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, optional } from '../../../../shared/data/params/params.ts'
import { anything, listOf, oneOrMore, text } from '../../../../shared/data/params/types.ts'
import { str } from '../../../../shared/data/values/repr.ts'
import type { Probe } from '../../../api/state.ts'
import { requireOtherFile } from '../common/overlap.ts'
import { engineName, renderSource, VARIABLE_PARAMS, variablesOf } from '../content/template.ts'

export const SOURCED_PARAMS = {
  source: optional(sourceList, 'A file that holds the text.'),
  source_hash: optional(text, 'Its hash, which is checked if given.'),
  sources: defaulted(listOf(sourceList), [], 'Several such files.'),
  source_hashes: defaulted(listOf(text), [], 'Their hashes.'),
  template: defaulted(engineName, 'jinja', 'The engine that renders the sources.'),
  ...VARIABLE_PARAMS,
}

export const ADDED_TEXT_PARAMS = {
  text: optional(oneOrMore(anything), 'The text, or a list of pieces, each added unless the file holds it.'),
  ...SOURCED_PARAMS,
}

export async function chunksOf(probe: Probe, path: string, args: Args<typeof ADDED_TEXT_PARAMS>): Promise<string[]> {
  const sourced = await sourcedTexts(probe, path, args)
  const chunks = sourced.length > 0 ? sourced : args.text?.map(str)
  if (chunks === undefined)
    throw new BrineError('invalid', "There is nothing to add: give 'text', 'source' or 'sources'")
  return chunks
}

export async function sourcedTexts(probe: Probe, path: string, args: Args<typeof SOURCED_PARAMS>): Promise<string[]> {
  const { source = [], source_hash, sources, source_hashes, template: engine } = args
  if (source.length > 0 && sources.length > 0)
    throw new BrineError('invalid', 'source and sources are mutually exclusive')
  if (source_hash && source_hashes.length > 0)
    throw new BrineError('invalid', 'source_hash and source_hashes are mutually exclusive')
  const texts = []
  for (const [index, candidates] of (source.length > 0 ? [source] : sources).entries()) {
    // Salt takes a web source here without a hash, and fetches it on every run.
    const request = { saltenv: probe.origin.saltenv, source_hash: source_hash ?? source_hashes[index], use_etag: true }
    const opened = await probe.read(fileSources).open(candidates, request)
    await requireOtherFile(probe.read(hostFiles), opened, path)
    const bytes = await (engine
      ? renderSource(probe, opened, { engine, variables: variablesOf(args) }, {})
      : opened.bytes())
    texts.push(readUtf8(bytes, opened.label))
  }
  return texts
}
