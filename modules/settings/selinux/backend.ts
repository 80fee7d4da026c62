import { remember } from '../../../shared/base/collections/remember.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { terminated } from '../../../shared/base/text/lines.ts'
import { defineBackend } from '../../api/backend.ts'
import { hostFiles } from '../../files/backend.ts'
import { longOptions } from '../../process/arguments.ts'
import { runChecked } from '../../process/run-tool.ts'
import { editText, readText } from '../configured-file.ts'
import { FILE_TYPES, type FileContextArgs, type Mode, mode, type Port } from './params.ts'

const CONFIG = '/etc/selinux/config'
const CONFIGURED_MODE = /^[ \t]*SELINUX=["']?(\w*).*$/gm
const FILE_CONTEXT_ROW = new RegExp(`^(\\S.*?) +(${Object.values(FILE_TYPES).join('|')}) +(\\S+) *$`, 'gm')

function parseContext(context: string) {
  const [sel_user, sel_role, sel_type, ...level] = context.split(':')
  if (sel_type === undefined) return { sel_type: context.toLowerCase() }
  return { sel_user, sel_role, sel_type, sel_level: level.join(':') }
}

type Label = ReturnType<typeof parseContext>

/** Whether it has all that is given of a type, a user and a level. */
export function fits(label: Label, wanted: FileContextArgs): boolean {
  return (['sel_type', 'sel_user', 'sel_level'] as const).every((key) => (wanted[key] ?? label[key]) === label[key])
}

/** The fields that differ, for each path that `restorecon -v` names. */
function parseRelabels(output: string) {
  const rows = output.matchAll(/^(?:Would relabel|Relabeled) (.*) from (\S+) to (\S+)$/gm)
  const differing = (own: string, other: string) => {
    const others = new Map(Object.entries(parseContext(other)))
    return Object.fromEntries(Object.entries(parseContext(own)).filter(([key, value]) => others.get(key) !== value))
  }
  return new Map(
    Array.from(rows, ([, path = '', old = '', now = '']) => [
      path,
      { old: differing(old, now), new: differing(now, old) },
    ]),
  )
}

const restorecon = (path: string, recursive: boolean, ...flags: string[]) =>
  runChecked(['restorecon', '-v', ...flags, ...(recursive ? ['-R'] : []), '--', path])

export const selinux = defineBackend((context) => {
  const files = context.use(hostFiles)
  // Each listing takes semanage about half a second.
  const listings = new Map<string, Promise<string>>()
  const list = (what: string, local = false) =>
    remember(listings, `${what} ${local}`, () =>
      runChecked(['semanage', what, '--list', ...(local ? ['--locallist'] : [])]),
    )
  const change = (...argv: [string, ...string[]]) => runChecked(argv).finally(() => listings.clear())

  const runningMode = async () => mode.read((await runChecked(['getenforce'])).trim()) ?? 'Disabled'

  /** `local` leaves out what the policy itself defines, which cannot be deleted. */
  async function fileContext({ name, filetype }: Pick<FileContextArgs, 'name' | 'filetype'>, local = false) {
    const rows = [...(await list('fcontext', local)).matchAll(FILE_CONTEXT_ROW)]
    const row = rows.findLast(
      ([, spec, kind]) => spec === name && (filetype === undefined || kind === FILE_TYPES[filetype]),
    )
    return row && { filespec: name, filetype: row[2], ...parseContext(row[3] ?? '') }
  }

  /** The types that name exactly this port or range, each with all its ports. */
  async function portTypes({ protocol, port }: Port, local = false) {
    const rows = (await list('port', local)).matchAll(/^(\w+) +(\w+) +(\d[-\d, ]*)$/gm)
    return Array.from(rows, ([, sel_type = '', protocol = '', ports = '']) => ({
      sel_type,
      protocol,
      port: ports.trim(),
    })).filter((row) => row.protocol === protocol && row.port.split(', ').includes(port))
  }

  /** A local definition overrides the policy's, though both are listed. */
  async function portType(port: Port) {
    const all = await portTypes(port)
    const [local] = all.length > 1 ? await portTypes(port, true) : []
    return all.find(({ sel_type }) => sel_type === local?.sel_type) ?? all[0]
  }

  return {
    forget: () => listings.clear(),
    read: {
      runningMode,
      async configuredMode(): Promise<Mode | undefined> {
        const [setting] = (await readText(files.read, CONFIG)).matchAll(CONFIGURED_MODE)
        return mode.read(setting?.[1] ?? '')
      },
      async booleans() {
        const rows = (await list('boolean')).matchAll(/^(\S+) +\((on|off) *, *(on|off)\) *(.*)$/gm)
        return new Map(
          Array.from(rows, ([, name = '', State, Default, Description]) => [name, { State, Default, Description }]),
        )
      },
      fileContext,
      portType,
      isLocalPort: async (port: Port) => (await portTypes(port, true)).length > 0,
      wrongLabelsText: (path: string, recursive: boolean) => restorecon(path, recursive, '-n'),
      /** With `whole`, also those that differ only in user, role or level, which `relabel` mends too. */
      wrongLabels: async (path: string, recursive: boolean, whole = false) =>
        parseRelabels(await restorecon(path, recursive, '-n', ...(whole ? ['-F'] : []))),
    },
    write: {
      /** Only a boot turns SELinux itself on or off. Until then, `Disabled` comes to `Permissive`. */
      async setMode(wanted: Mode): Promise<void> {
        if (!files.read.isFile(CONFIG)) throw new BrineError('not_found', `there is no file ${CONFIG}`)
        if ((await runningMode()) !== 'Disabled') await runChecked(['setenforce', wanted === 'Enforcing' ? '1' : '0'])
        const setting = `SELINUX=${wanted.toLowerCase()}`
        await editText(files, CONFIG, (config) =>
          config.match(CONFIGURED_MODE)
            ? config.replace(CONFIGURED_MODE, setting)
            : `${terminated(config)}${setting}\n`,
        )
      },
      setBooleans: (values: ReadonlyMap<string, string>, persist: boolean) =>
        change('setsebool', ...(persist ? ['-P'] : []), '--', ...Array.from(values, (pair) => pair.join('='))),
      async putFileContext({ name, filetype = 'a', sel_type, sel_user, sel_level }: FileContextArgs) {
        const verb = (await fileContext({ name, filetype })) ? '--modify' : '--add'
        const options = longOptions({ ftype: filetype, type: sel_type, seuser: sel_user, range: sel_level })
        return change('semanage', 'fcontext', verb, ...options, '--', name)
      },
      deleteFileContext: ({ name, filetype = 'a' }: FileContextArgs) =>
        change('semanage', 'fcontext', '--delete', `--ftype=${filetype}`, '--', name),
      async putPort(port: Port, type: string, range: string | undefined) {
        const verb = (await portType(port)) ? '--modify' : '--add'
        return change('semanage', 'port', verb, ...longOptions({ proto: port.protocol, type, range }), port.port)
      },
      deletePort: ({ protocol, port }: Port) => change('semanage', 'port', '--delete', `--proto=${protocol}`, port),
      relabel: async (path: string, recursive: boolean) => parseRelabels(await restorecon(path, recursive, '-F')),
    },
  }
})
