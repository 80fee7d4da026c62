import type { Context } from '../../modules/api/context.ts'
import { isWeb, localPathOf } from '../../modules/files/sources/location.ts'
import { hasCode } from '../../shared/base/errors/brine-error.ts'
import type { FileSource } from '../../shared/system/files/file-source.ts'
import type { Locate } from '../compile/problems.ts'
import { type Finding, lookUp } from './finding.ts'
import type { Mention } from './mentions.ts'

/** The same files, but `onRead` hears of each that is read. */
export function watchReads(
  files: FileSource,
  onRead: (path: string, saltenv: string, contents: Uint8Array) => void,
): FileSource {
  return {
    environments: () => files.environments(),
    list: (saltenv) => files.list(saltenv),
    stat: (path, saltenv) => files.stat(path, saltenv),
    localPath: (path, saltenv) => files.localPath(path, saltenv),
    async read(path, saltenv) {
      const contents = await files.read(path, saltenv)
      if (contents !== undefined) onRead(path, saltenv, contents)
      return contents
    },
  }
}

/** Whether a minion has what a file names. What only a master can judge, such as a runner, passes. */
export async function checkMention(
  { kind, name, within, line }: Mention,
  file: string,
  context: Context,
): Promise<Finding[]> {
  const location = { file, line }
  if (kind === 'state' || kind === 'function' || kind === 'beacon')
    return lookUp({ kind, name }, context, () => location)
  if (kind === 'source') return checkScheme(name, () => location)
  if (kind !== 'argument' || within === undefined) return []
  const state = await context.environment.states.find(within)
  const reason = `Brine does not support the argument '${name}' of ${within}`
  return state?.unsupported?.includes(name) ? [{ reason, location }] : []
}

/** Finds a source that cannot be fetched at all, such as one from `s3://`. */
export function checkScheme(url: string, locate: Locate): Finding[] {
  try {
    if (!isWeb(url) && !url.startsWith('salt://')) localPathOf(url)
    return []
  } catch (error) {
    return hasCode(error, 'unsupported') ? [{ reason: error.message, location: locate() }] : []
  }
}
