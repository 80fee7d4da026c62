import { cpSync, existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { toPlain } from '../../shared/data/values/convert.ts'
import { loadYaml } from '../../shared/data/yaml/load.ts'
import type { Fleet, Master, Minion, Settings } from './fleet.ts'
import type { Command } from './processes.ts'

const EXAMPLES = fileURLToPath(new URL('../../examples', import.meta.url))

/** The minions of a demo. */
export const ROLES = { web1: 'web', web2: 'web', db1: 'db' }

/** Configured, and not started. What the examples manage goes below a folder of each one's own. */
export function addExampleMinions(fleet: Fleet, settings: Settings = {}): Minion[] {
  return Object.entries(ROLES).map(([id, role]) =>
    fleet.addMinion(id, { grains: { role, prefix: join(fleet.folder, 'hosts', id) }, ...settings }),
  )
}

/** An example's trees, and what its master.conf adds to the master's configuration. */
export function installExample(example: string, fleet: Fleet): void {
  cpSync(join(EXAMPLES, example), fleet.folder, { recursive: true })
  const file = join(fleet.folder, 'master.conf')
  if (existsSync(file)) fleet.master.configure(toPlain(loadYaml(readFileSync(file, 'utf8'), file)) as Settings)
}

/** Shows a command as a user would type it, and then what it printed. */
export async function show(master: Master, comment: string, name: string, ...args: string[]): Promise<void> {
  announce(comment, name, ...args)
  const colour = process.stdout.isTTY && !process.env.NO_COLOR ? ['--force-color'] : []
  process.stdout.write(await outputOf(master.command(name, [...args, ...colour])))
}

export function announce(comment: string, ...words: string[]): void {
  console.log(`\n# ${comment}\n$ ${words.map((word) => (/[* ]/.test(word) ? `'${word}'` : word)).join(' ')}`)
}

export async function outputOf(command: Command): Promise<string> {
  const { status, stdout, stderr } = await command.ended()
  if (status !== 0) throw new Error(stdout + stderr)
  return stdout
}

/** Rejects at Ctrl-C, so that whoever races against it gets to clean up. */
export function interruption(): Promise<never> {
  return new Promise((_resolve, reject) => {
    for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => reject(new Error('interrupted')))
  })
}
