import type { Context } from '../../modules/api/context.ts'
import type { Declaration } from '../../modules/api/function.ts'
import { mentions, type NearMiss, nearMiss } from '../../shared/data/params/near-misses.ts'
import { isTruthy } from '../../shared/data/values/compare.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { asItems } from '../../shared/data/values/value.ts'
import { parseSaltUrl } from '../../shared/system/files/salt-url.ts'
import { COMMAND_OPTIONS, GLOBAL_ARGUMENTS, hasConditions } from '../compile/keywords.ts'
import type { Chunk } from '../compile/lower.ts'
import type { Problem } from '../compile/problems.ts'
import { declares, feedsTemplate, readsAnyArgument, undeclaredArguments } from './arguments.ts'

/** The unknown arguments that seem meant to limit the state, such as `runsa` or `unles`. It must not run without them. */
export async function misspeltLimits(definition: Declaration, chunk: Chunk, context: Context): Promise<Problem[]> {
  const { low, locate } = chunk
  const applies = (limit: string): boolean =>
    limit === 'test' ||
    declares(definition, limit) ||
    GLOBAL_ARGUMENTS.has(limit) ||
    (hasConditions(low) && COMMAND_OPTIONS.includes(limit))

  async function isMeantAsWritten(word: string, { meant, kind }: NearMiss): Promise<boolean> {
    // The limit is set, so the state does no more than it should.
    if (declares(definition, meant) && low.has(meant)) return true
    if (kind !== 'slip' && readsAnyArgument(definition)) return true
    // A stray `user` on a state that starts no command, such as `file.absent`, does not mean `runas`.
    if (word === 'user' && !declares(definition, 'runas')) return true
    if (!feedsTemplate(definition, low)) return false
    return kind === 'plural' || (await templatesOf(low, context)).some((text) => mentions(text, word))
  }

  const problems: Problem[] = []
  for (const word of undeclaredArguments(definition, low)) {
    const miss = nearMiss(word, low.get(word) ?? null, applies)
    if (miss === undefined || (await isMeantAsWritten(word, miss))) continue
    const advice =
      miss.meant === 'test' ? 'For a dry run, give test=True to the call.' : `Did you mean '${miss.meant}'?`
    problems.push({
      reason: `${definition.name} has no argument '${word}', and is not run without it. ${advice}`,
      location: locate(word),
    })
  }
  return problems
}

/** Those that are in the state itself, in the tree or on this host. */
async function templatesOf(low: Dict, context: Context): Promise<string[]> {
  const { readSource } = await import('../../modules/files/sources/unverified.ts')
  const saltenv = str(low.get('saltenv') ?? low.get('__env__') ?? context.saltenv)
  const texts = [str(low.get('contents') ?? '')]
  const written = low.get('source')
  for (const source of asItems(isTruthy(written) ? (written ?? []) : (low.get('name') ?? [])).map(str)) {
    if (parseSaltUrl(source, saltenv) === undefined && !source.startsWith('/')) continue
    // The state itself reports a source that cannot be read.
    const bytes = await readSource(context, source, saltenv).catch(() => undefined)
    if (bytes !== undefined) texts.push(Buffer.from(bytes).toString())
  }
  return texts
}
