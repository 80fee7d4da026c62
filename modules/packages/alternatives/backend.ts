import { defineBackend } from '../../api/backend.ts'
import { hostFiles } from '../../files/backend.ts'
import { requireOperand } from '../../process/arguments.ts'
import { runChecked, runTool } from '../../process/run-tool.ts'

interface LinkGroup {
  readonly automatic: boolean
  /** By path. */
  readonly priorities: ReadonlyMap<string, number>
}

/** Reads `update-alternatives --display`, of Debian or of Red Hat. */
export function parseDisplay(output: string): LinkGroup {
  const choices = output.matchAll(/^(\/.*?) - (?:family \S+ )?priority (-?\d+)/gm)
  return {
    automatic: /^.* - (auto mode|status is auto)/.test(output),
    priorities: new Map(Array.from(choices, ([, path = '', priority]) => [path, Number(priority)])),
  }
}

export const alternatives = defineBackend((context) => {
  const files = context.use(hostFiles).read
  const command = (action: string, ...words: string[]) =>
    [
      'update-alternatives',
      `--${action}`,
      ...words.map((word) => requireOperand(word, 'name or path of an alternative')),
    ] as const
  const display = async (name: string) => (await runTool(command('display', name))).stdout.trimEnd()
  return {
    read: {
      display,
      current: (name: string) => (name.includes('/') ? undefined : files.readlink(`/etc/alternatives/${name}`)),
      group: async (name: string) => parseDisplay(await display(name)),
    },
    /** Each gives what the program printed. */
    write: {
      install: (name: string, link: string, path: string, priority: number) =>
        runChecked([...command('install', link, name, path), String(priority)]),
      remove: (name: string, path: string) => runChecked(command('remove', name, path)),
      set: (name: string, path: string) => runChecked(command('set', name, path)),
      auto: (name: string) => runChecked(command('auto', name)),
    },
  }
})
