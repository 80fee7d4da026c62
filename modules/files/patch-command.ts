import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { either, listOf, refine, text } from '../../shared/data/params/types.ts'
import { splitWords } from '../../shared/system/process/split-words.ts'
import type { Argv } from '../process/launch.ts'
import { which } from '../process/which.ts'

export const patchOptions = either(
  refine(text, 'text', (line) => splitWords(line, "'options'")),
  listOf(text),
)

/**
 * GNU patch's command line for a file, or for the files below a folder. It asks no questions, never takes a patch for a
 * reversed one, and saves no rejects unless `options` say where.
 */
export function patchCommand(target: string, isFolder: boolean, options: readonly string[]): Argv {
  if (which('patch') === undefined)
    throw new BrineError('unavailable', "The patch program is not installed: install the package 'patch'")
  // Of two options that disagree, the later one wins.
  const defaults = ['--batch', '--forward', '--reject-file=-', ...(isFolder ? ['--strip=0'] : [])]
  return ['patch', ...defaults, ...options, ...(isFolder ? ['--directory', target] : ['--', target])]
}
