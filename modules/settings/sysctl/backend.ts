import { constants } from 'node:fs'
import { BrineError, isSystemError, systemReason } from '../../../shared/base/errors/brine-error.ts'
import { linesWithEndings, terminated } from '../../../shared/base/text/lines.ts'
import { optional, required } from '../../../shared/data/params/params.ts'
import { refine, text } from '../../../shared/data/params/types.ts'
import { line } from '../../api/argument-types.ts'
import { defineBackend } from '../../api/backend.ts'
import { hostFiles } from '../../files/backend.ts'
import { editText, readText } from '../configured-file.ts'

const key = refine(text, 'a kernel parameter such as net.ipv4.ip_forward', (name) =>
  /^\w[\w@:+-]*([./][\w@:+-]+)*$/.test(name) ? name : undefined,
)

export const SYSCTL_PARAMS = {
  name: required(key, 'The kernel parameter.'),
  value: required(line, 'Its value.'),
  config: optional(
    text,
    'The file that sets it at boot. By default /etc/sysctl.d/99-salt.conf, or without systemd /etc/sysctl.conf.',
  ),
}

const HEADER = '#\n# Kernel sysctl configuration\n#\n'

/** The kernel parts the numbers of a list with tabs. */
function isSameValue(a: string | undefined, b: string): boolean {
  return a?.trim().replace(/\s+/g, ' ') === b.trim().replace(/\s+/g, ' ')
}

export function setInConfig(config: string, name: string, value: string): string {
  const valueIn = (each: string) => {
    const [written = '', found] = each.split(/=(.*)/s)
    return written.trim() === name ? found : undefined
  }
  const lines = linesWithEndings(config)
  const setting = `${name} = ${value}\n`
  if (lines.every((each) => valueIn(each) === undefined)) return (terminated(config) || HEADER) + setting
  return lines
    .map((each) => (valueIn(each) === undefined || isSameValue(valueIn(each), value) ? each : setting))
    .join('')
}

/** Where dots part the name, a slash stands for a dot, as in the interface eth0/100. */
function pathOf(name: string): string {
  return `/proc/sys/${/^[^./]*\//.test(name) ? name : name.replace(/[./]/g, (mark) => (mark === '.' ? '/' : '.'))}`
}

export const kernelParameters = defineBackend((context) => {
  const files = context.use(hostFiles)
  const defaultConfig = () =>
    files.read.isDirectory('/run/systemd/system') ? '/etc/sysctl.d/99-salt.conf' : '/etc/sysctl.conf'
  const exists = (name: string) => files.read.isFile(pathOf(name))
  /** Undefined also for a parameter that can only be written. */
  const get = (name: string) =>
    files.read.isAccessible(pathOf(name), constants.R_OK) ? files.read.text(pathOf(name))?.trimEnd() : undefined

  async function assign(name: string, value: string): Promise<void> {
    if (!exists(name)) throw new BrineError('not_found', `sysctl ${name} does not exist`)
    await files.write.overwrite(pathOf(name), `${value}\n`).catch((error: unknown) => {
      throw isSystemError(error) ? new BrineError('failed', `Failed to set ${name}: ${systemReason(error)}`) : error
    })
  }

  return {
    read: {
      defaultConfig,
      exists,
      get,
      async isPersisted(name: string, value: string, path = defaultConfig()): Promise<boolean> {
        const config = await readText(files.read, path)
        return isSameValue(get(name), value) && setInConfig(config, name, value) === config
      },
    },
    write: {
      assign,
      /** The kernel comes first, so that a value which it refuses is not left in the file. */
      async persist(name: string, value: string, path = defaultConfig()): Promise<void> {
        if (!isSameValue(get(name), value)) await assign(name, value)
        await editText(files, path, (config) => setInConfig(config, name, value))
      },
    },
  }
})
