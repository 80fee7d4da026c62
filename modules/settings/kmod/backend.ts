import { bareLines, joinLines, terminated } from '../../../shared/base/text/lines.ts'
import { refine, text } from '../../../shared/data/params/types.ts'
import { defineBackend } from '../../api/backend.ts'
import { hostFiles } from '../../files/backend.ts'
import { runChecked, runTool } from '../../process/run-tool.ts'
import { editText, readText } from '../configured-file.ts'

export const moduleName = refine(text, 'the name of a kernel module', (name) =>
  /^\w[\w.-]*$/.test(name) ? name : undefined,
)

/** The kernel takes a dash for an underscore. */
export function canonical(name: string): string {
  return name.replaceAll('-', '_')
}

function moduleOn(line: string): string {
  return canonical(line.trim().split(/\s/, 1)[0] ?? '')
}

function addToBootList(list: string, name: string): string {
  const lines = bareLines(list)
  if (lines.some((line) => moduleOn(line) === canonical(name))) return list
  const disabled = lines.findIndex((line) => line.startsWith('#') && line.slice(1).trim() === name)
  return disabled === -1 ? `${terminated(list)}${name}\n` : joinLines(lines.with(disabled, name))
}

function removeFromBootList(list: string, name: string, asComment: boolean): string {
  const lines = bareLines(list)
  const loads = (line: string) => moduleOn(line) === canonical(name)
  return lines.some(loads) ? joinLines(lines.map((line) => (loads(line) ? (asComment ? `#${line}` : '') : line))) : list
}

export const kernelModules = defineBackend((context) => {
  const files = context.use(hostFiles)
  const bootList = context.grains.has('systemd') ? '/etc/modules-load.d/salt_managed.conf' : '/etc/modules'
  let listing: Promise<string[]> | undefined
  const loaded = () => {
    listing ??= runChecked(['lsmod']).then((table) => bareLines(table).slice(1).map(moduleOn))
    return listing
  }
  const forget = () => {
    listing = undefined
  }

  /** Gives the modules that came or went. */
  async function toggle(program: string, name: string): Promise<string[]> {
    const before = await loaded()
    await runChecked([program, name]).finally(forget)
    const after = await loaded()
    return [...after.filter((each) => !before.includes(each)), ...before.filter((each) => !after.includes(each))]
  }

  return {
    read: {
      bootList,
      loaded,
      atBoot: async () =>
        bareLines(await readText(files.read, bootList))
          .map(moduleOn)
          .filter((name) => /^\w/.test(name)),
      /** `present` is also for a module that is built in, or that is loaded under the name for which this is an alias. */
      async status(name: string): Promise<'present' | 'loadable' | 'unavailable'> {
        if ((await loaded()).includes(canonical(name))) return 'present'
        const { status, stdout } = await runTool(['modprobe', '--dry-run', '--verbose', name])
        if (status !== 0) return 'unavailable'
        return /^(insmod|install) /m.test(stdout) ? 'loadable' : 'present'
      },
    },
    write: {
      load: (name: string) => toggle('modprobe', name),
      unload: async (name: string) => ((await loaded()).includes(canonical(name)) ? toggle('rmmod', name) : []),
      addAtBoot: (name: string) => editText(files, bootList, (list) => addToBootList(list, name)),
      removeAtBoot: (name: string, asComment: boolean) =>
        editText(files, bootList, (list) => removeFromBootList(list, name, asComment)),
    },
    forget,
  }
})
