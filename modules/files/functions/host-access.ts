import { isAbsolute } from 'node:path'
import type { MaybePromise } from '../../../shared/base/async/maybe-promise.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { type Args, type Param, type Params, required } from '../../../shared/data/params/params.ts'
import { text } from '../../../shared/data/params/types.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import type { Context } from '../../api/context.ts'
import type { ExecutionFunction } from '../../api/function.ts'
import { hostFiles } from '../backend.ts'
import type { FileReader, Stats } from '../host/reader.ts'
import type { FileWriter } from '../host/writer.ts'

export const PATH = required(text, 'The path.')

export interface HostAccess {
  readonly read: FileReader
  readonly write: FileWriter
  readonly context: Context
}

interface PathFunction<P extends Params> extends Omit<ExecutionFunction<P>, 'run'> {
  run(path: string, args: Args<P>, host: HostAccess): MaybePromise<Plain | undefined>
}

/** A function whose first argument is a path on this host, which it gets with `~` expanded. */
export function definePathFunction<P extends Record<string, Param>>(definition: PathFunction<P>): ExecutionFunction<P> {
  const [first = ''] = Object.keys(definition.params)
  return {
    ...definition,
    async run(args, context) {
      const { read, write } = context.use(hostFiles)
      return definition.run(await read.expandHome(String(args[first])), args, { read, write, context })
    },
  }
}

export function requireAbsolute(path: string): string {
  if (!isAbsolute(path)) throw new BrineError('invalid', `File path must be absolute: ${path}`)
  return path
}

/** A link that leads nowhere stands for itself. */
export function requireStats(read: FileReader, path: string, followLinks = true): Stats {
  const stats = (followLinks ? read.stat(path) : undefined) ?? read.lstat(path)
  if (stats === undefined) throw new BrineError('not_found', `Path not found: ${path}`)
  return stats
}
