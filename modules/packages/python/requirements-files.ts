import { dirname, join, posix } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { parseSaltUrl } from '../../../shared/system/files/salt-url.ts'
import type { Context } from '../../api/context.ts'
import { hostFiles } from '../../files/backend.ts'
import type { Installation } from './params.ts'

const INCLUDE = /^\s*(?:-[rc]\s*|--(?:requirement|constraint)[\s=]+)(?!\/|\w+:\/\/)(\S+)/gm

/**
 * Gives pip a path for each requirements file. One from the tree is copied to `folder`, with those that it includes,
 * in the same layout. pip opens paths and web addresses itself.
 */
export async function stageRequirements(context: Context, options: Installation, folder: string): Promise<string[]> {
  const { read, write } = context.use(hostFiles)

  async function copy(path: string, saltenv: string): Promise<string> {
    const staged = join(folder, encodeURIComponent(saltenv), posix.resolve('/', path))
    if (read.isFile(staged)) return staged
    const bytes = await context.files.read(path, saltenv)
    if (bytes === undefined) throw new BrineError('invalid', `pip requirements file 'salt://${path}' not found`)
    await write.makeDirectories(dirname(staged))
    await write.replace(staged, bytes)
    for (const [, included = ''] of Buffer.from(bytes).toString().matchAll(INCLUDE))
      await copy(posix.join(dirname(path), included), saltenv)
    return staged
  }

  const paths = []
  for (const file of options.requirements ?? []) {
    const inTree = parseSaltUrl(file, options.saltenv)
    if (file.startsWith('/') && !read.isFile(file))
      throw new BrineError('not_found', `pip requirements file '${file}' not found`)
    paths.push(inTree ? await copy(inTree.path, inTree.saltenv) : file)
  }
  return paths
}
