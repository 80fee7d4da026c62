import { join } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { type Args, optional } from '../../../shared/data/params/params.ts'
import { text } from '../../../shared/data/params/types.ts'
import { defineBackend } from '../../api/backend.ts'
import { hostFiles } from '../../files/backend.ts'
import { runTool } from '../../process/run-tool.ts'

export const CONNECTION = {
  user: optional(text, 'Run `supervisorctl` as this user.'),
  conf_file: optional(text, "supervisord's configuration file."),
  bin_env: optional(text, 'The path of `supervisorctl`, or of a virtualenv that has it.'),
}

export type Connection = Args<typeof CONNECTION>

export type Processes = Map<string, { readonly state: string; readonly reason: string }>

const STATUS_LINE = /^(\S+) +(STOPPED|STARTING|RUNNING|BACKOFF|STOPPING|EXITED|FATAL|UNKNOWN)\b *(.*)$/gm
/** Errors that say that what was asked for is so already. */
const HARMLESS = /already started|not running|process group already active/

/** `web:*` and `web:` both mean all of the group `web`. */
export const processName = (name: string) => name.replace(/:\*$/, ':')
export const groupOf = (name: string) => name.replace(/:.*/, '')

export const supervisor = defineBackend((context) => {
  const files = context.use(hostFiles).read

  /** The exit status means different things in different versions, so callers go by the output too. */
  async function control({ user, conf_file, bin_env }: Connection, args: readonly string[]) {
    const program = bin_env && files.isDirectory(bin_env) ? join(bin_env, 'bin/supervisorctl') : bin_env
    const options = conf_file ? ['-c', conf_file] : []
    const { status, stdout, stderr } = await runTool([program || 'supervisorctl', ...options, ...args], { user })
    return { status, output: (stdout + stderr).trim() }
  }

  async function checked(connection: Connection, args: readonly string[]): Promise<string> {
    const { status, output } = await control(connection, args)
    const errors = output.split('\n').filter((line) => line.includes('ERROR'))
    const failed = errors.length > 0 ? errors.some((line) => !HARMLESS.test(line)) : status !== 0
    if (failed) throw new BrineError('failed', `supervisorctl ${args[0]}: ${output}`)
    return output
  }

  async function statusText(connection: Connection, name?: string): Promise<string> {
    const { output } = await control(connection, ['status', ...(name ? [name] : [])])
    if (output === '' || output.match(STATUS_LINE)) return output
    throw new BrineError('unavailable', `supervisorctl status: ${output}`)
  }

  return {
    read: {
      statusText,
      async status(connection: Connection, name?: string): Promise<Processes> {
        const rows = (await statusText(connection, name)).matchAll(STATUS_LINE)
        return new Map(Array.from(rows, ([, process = '', state = '', reason = '']) => [process, { state, reason }]))
      },
      /** The groups that `update` would add, replace or remove. Asking touches no process. */
      async outdatedGroups(connection: Connection): Promise<string[]> {
        const rows = (await checked(connection, ['reread'])).matchAll(/^(\S+): (?:available|changed|disappeared)$/gm)
        return Array.from(rows, ([, group = '']) => group)
      },
    },
    write: { control: checked },
  }
})
