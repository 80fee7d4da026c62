import { dirname, resolve } from 'node:path'
import { hostFiles } from '../../../../modules/files/backend.ts'
import { optional, required } from '../../../../shared/data/params/params.ts'
import { number, text } from '../../../../shared/data/params/types.ts'
import { withoutTrailingSlash } from '../../../../shared/system/files/paths.ts'
import { blocked, change, converged, refused } from '../../../api/plan.ts'
import { definePathState, MAKEDIRS_PARAM, requireParent } from '../common/path-state.ts'

const name = required(text, 'The path.')

export const absent = definePathState({
  name: 'file.absent',
  summary: 'Remove a file, a link or a whole folder.',
  params: { name },
  examples: ['/etc/nologin: file.absent'],
  plan(path, _args, probe) {
    if (resolve(path) === '/') return refused('Refusing to make "/" absent')
    const stats = probe.read(hostFiles).lstat(withoutTrailingSlash(path))
    if (stats === undefined) return converged(`File ${path} is not present`)
    probe.read(hostFiles).requireSafeWayTo(path)
    const kind = stats.isDirectory() ? 'Directory' : 'File'
    return change({
      comment: `${kind} ${path} is set for removal`,
      changes: { removed: path },
      async apply(host) {
        await host.write(hostFiles).remove(path)
        return { comment: `Removed ${kind.toLowerCase()} ${path}` }
      },
    })
  },
})

export const exists = definePathState({
  name: 'file.exists',
  summary: 'Fail unless a path exists.',
  params: { name },
  plan: (path, _args, probe) =>
    probe.read(hostFiles).stat(path)
      ? converged(`Path ${path} exists`)
      : blocked(`Specified path ${path} does not exist`),
})

export const missing = definePathState({
  name: 'file.missing',
  summary: 'Fail if a path exists.',
  params: { name },
  plan: (path, _args, probe) =>
    probe.read(hostFiles).stat(path) ? blocked(`Specified path ${path} exists`) : converged(`Path ${path} is missing`),
})

export const touch = definePathState({
  name: 'file.touch',
  summary: 'Create an empty file, or set the times of one that exists. With no times given, every run changes them.',
  params: {
    name,
    atime: optional(number, 'The time of last access, in seconds since 1970.'),
    mtime: optional(number, 'The time of last change, in seconds since 1970.'),
    makedirs: MAKEDIRS_PARAM,
  },
  plan(path, { atime, mtime, makedirs }, probe) {
    const stats = probe.read(hostFiles).stat(path)
    const holds = (wanted: number | undefined, actualMs: number): boolean =>
      wanted === undefined || Math.abs(wanted * 1000 - actualMs) < 1
    if (stats && (atime ?? mtime) !== undefined && holds(atime, stats.atimeMs) && holds(mtime, stats.mtimeMs))
      return converged(`File ${path} exists and has the correct times`)
    requireParent(probe, path, makedirs, `Directory not present to touch file ${path}`)
    return change({
      comment: stats ? `Times set to be updated on file ${path}` : `File ${path} is set to be created`,
      changes: stats ? { touched: path } : { new: path },
      async apply(host) {
        const write = host.write(hostFiles)
        await write.makeDirectories(dirname(path))
        await write.touch(path, atime, mtime)
        return {
          comment: stats
            ? `Updated times on ${stats.isDirectory() ? 'directory' : 'file'} ${path}`
            : `Created empty file ${path}`,
        }
      },
    })
  },
})
