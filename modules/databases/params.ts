import { either, listOf, refine, text } from '../../shared/data/params/types.ts'
import { str } from '../../shared/data/values/repr.ts'
import type { Context } from '../api/context.ts'

export const commaSeparated = refine(either(text, listOf(text)), 'a list, or text with commas', (given) =>
  typeof given === 'string' ? given.split(',').flatMap((item) => item.trim() || []) : given,
)

/** A connection setting such as `postgres.host`, from the minion's configuration, grains or pillar. */
export async function configured(context: Context, name: string): Promise<string | undefined> {
  const value = await context.call('config.option', [name])
  return value === null || value === '' ? undefined : str(value)
}
