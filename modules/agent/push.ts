import { basename, relative } from 'node:path'
import { BrineError, isExpected } from '../../shared/base/errors/brine-error.ts'
import { defaulted, optional, required } from '../../shared/data/params/params.ts'
import { flag, text } from '../../shared/data/params/types.ts'
import { fnmatch } from '../../shared/data/python/glob.ts'
import { CHUNK_BYTES } from '../../shared/protocol/limits.ts'
import { absolutePath } from '../api/argument-types.ts'
import type { Context } from '../api/context.ts'
import { defineFunction } from '../api/function.ts'
import { hostFiles } from '../files/backend.ts'

const upload_path = optional(text, "Its path within the minion's folder on the master; its own path unless given.")

/** Gives the number of bytes that were sent. */
async function send(source: string, destination: string, context: Context): Promise<number> {
  const { fleet } = context.environment
  if (fleet?.pushFile === undefined) throw new BrineError('unsupported', 'only a minion with a master can push a file')
  const { read } = context.use(hostFiles)
  const stats = read.stat(source)
  if (!stats?.isFile()) throw new BrineError('not_found', `${source} is not a file`)
  const path = destination.split('/').filter((name) => name !== '' && name !== '.')
  let data = read.slice(source, 0, CHUNK_BYTES)
  for (let offset = 0; ; ) {
    const end = offset + data.length
    // Only a read tells where a file ends: a log grows, and those of /proc and /sys have no true size.
    const next = read.slice(source, end, CHUNK_BYTES)
    const size = next.length === 0 ? end : Math.max(stats.size, end + next.length)
    await fleet.pushFile({ path, offset, size, data })
    if (next.length === 0) return end
    offset = end
    data = next
  }
}

/** Trees and scripts take False for a failure, as Salt gives. The job fails all the same, and says why. */
async function trueIfDone(context: Context, work: () => Promise<void>): Promise<boolean> {
  try {
    await work()
    return true
  } catch (error) {
    if (!isExpected(error)) throw error
    context.log.error(`cannot push: ${error.message}`)
    context.fail()
    return false
  }
}

export const push = defineFunction({
  name: 'cp.push',
  summary: 'Sends a file to `cachedir/minions/ID/files` on the master, if its `file_recv` is set.',
  params: {
    path: required(absolutePath, 'The file.'),
    keep_symlinks: defaulted(flag, false, 'Keep this path for it, rather than the one that its links lead to.'),
    upload_path,
    remove_source: defaulted(flag, false, 'Remove the file here once the master has all of it on disk.'),
  },
  examples: ["brine '*' cp.push /etc/fstab"],
  effect: 'writes',
  run: ({ path, keep_symlinks, upload_path: destination, remove_source }, context) =>
    trueIfDone(context, async () => {
      const { read, write } = context.use(hostFiles)
      const source = keep_symlinks ? path : read.realpath(path)
      const sent = await send(source, destination || source, context)
      if (!remove_source) return
      if (read.stat(source)?.size !== sent)
        throw new BrineError('failed', `${source} changed while it was sent, so it was not removed`)
      await write.remove(source)
    }),
})

export const pushDir = defineFunction({
  name: 'cp.push_dir',
  summary: 'Does what `cp.push` does for each file below a folder. Links within it are not followed.',
  params: {
    path: required(absolutePath, 'The folder.'),
    glob: defaulted(text, '*', 'Only the files whose name matches.'),
    upload_path,
  },
  examples: ["brine '*' cp.push_dir /etc/nginx glob='*.conf'"],
  effect: 'writes',
  run: ({ path, glob, upload_path: destination }, context) =>
    trueIfDone(context, async () => {
      const { read } = context.use(hostFiles)
      const root = read.realpath(path)
      const files = read.isFile(root)
        ? [root]
        : [...read.walk(root)].flatMap((each) =>
            each.stats.isFile() && fnmatch(basename(each.path), glob) ? each.path : [],
          )
      if (files.length === 0) throw new BrineError('not_found', `there are no such files in ${path}`)
      for (const file of files) await send(file, destination ? `${destination}/${relative(root, file)}` : file, context)
    }),
})
