import { either, listOf, refine, text } from '../../shared/data/params/types.ts'

export const commaSeparated = refine(either(text, listOf(text)), 'a list, or text with commas', (given) =>
  typeof given === 'string' ? given.split(',').flatMap((item) => item.trim() || []) : given,
)
