import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { defineBackend } from '../api/backend.ts'
import { hostFiles } from '../files/backend.ts'
import { runChecked } from '../process/run-tool.ts'
import { configScope, GitReader, outputOf, type RunGit } from './reader.ts'
import { type GitCall, publicUrl, runGit } from './run-git.ts'

export const git = defineBackend((context) => {
  const files = context.use(hostFiles)
  const attempt: RunGit = (args, call) => runGit(context, args, call)
  const run = async (call: GitCall, ...args: string[]) => outputOf(args[0], await attempt(args, call))
  return {
    read: new GitReader(attempt, files.read),
    write: {
      run,
      clone: (url: string, target: string, options: readonly string[], call: GitCall) =>
        run({ ...call, url, cwd: undefined }, 'clone', ...options, '--', publicUrl(url), target),
      async setConfig(call: GitCall, key: string, values: readonly string[]): Promise<void> {
        for (const [index, value] of values.entries())
          await run(call, 'config', configScope(call), index === 0 ? '--replace-all' : '--add', '--', key, value)
      },
      /** As the user, so that no link of theirs can lead root elsewhere. */
      async empty(path: string, user: string | undefined): Promise<void> {
        if (files.read.realpath(path) === '/') throw new BrineError('denied', 'Refusing to empty /')
        const isLink = files.read.readlink(path) !== undefined
        await runChecked(['find', path, '-xdev', '-mindepth', isLink ? '0' : '1', '-delete'], { user, cwd: '/' })
      },
    },
  }
})
