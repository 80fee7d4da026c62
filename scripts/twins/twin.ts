import { readdirSync, readFileSync, realpathSync } from 'node:fs'
import { resolve } from 'node:path'
import { join } from 'shlex'
import { z } from 'zod'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { System } from '../../test/host/system/system.ts'
import type { Case } from './cases.ts'
import { type ChangedFiles, changedFiles, listFiles } from './changed-files.ts'
import type { Site } from './site.ts'

const RESULT = z.object({ result: z.boolean().nullable(), changes: z.unknown(), comment: z.unknown() })
const OUTPUT = z.object({ local: z.record(z.string(), RESULT) })

/** Results by state key. */
export type Run = Record<string, z.output<typeof RESULT>>

/** All that one tool did to one system. */
export interface Outcome {
  readonly dryRun: Run
  readonly first: Run
  readonly second: Run
  readonly files: ChangedFiles
  readonly services: string[]
  readonly check: { readonly status: number; readonly output: string }
}

export interface Tool {
  readonly name: 'salt' | 'brine'
  /** Its `salt-call`. */
  readonly command: readonly string[]
  /** Folders of this machine that the command needs. */
  readonly mounts: readonly string[]
}

export const BRINE: Tool = { name: 'brine', command: ['brine-call'], mounts: [] }

/** Like a distribution's Salt, this one sees the Python libraries that a formula installs, such as MySQL's driver. */
export function saltIn(environment: string): Tool {
  const script =
    'import sys, salt.scripts; sys.argv[0] = "salt-call"; sys.path.append("/usr/lib/python3/dist-packages"); salt.scripts.salt_call()'
  const python = `${environment}/bin/python`
  // The system has a /usr/bin/python3 of its own. Any other must be shown to it.
  const prefix = resolve(realpathSync(python), '../..')
  const mounts = prefix === '/usr' || prefix === environment ? [environment] : [environment, prefix]
  return { name: 'salt', command: [python, '-c', script], mounts }
}

/** Boots a system, applies the case twice, and looks at what came of it. Brine's dry run, before, must leave no trace. */
export function runTwin(tool: Tool, subject: Case, site: Site): Promise<Outcome> {
  return inThrowawaySystem(tool, subject, site, async (system) => {
    const atBoot = await listFiles(system)
    await prepare(system, tool, subject, site)

    const dryRun = tool === BRINE ? await apply(system, tool, subject, ['test=True']) : {}
    const first = await apply(system, tool, subject)
    const second = await apply(system, tool, subject)
    const files = await changedFiles(system, site.image, atBoot)
    const { status, stdout, stderr } = await system.run(['bash', '--norc', '-euo', 'pipefail', '-c', subject.check])
    const check = { status, output: stdout + stderr }
    return { dryRun, first, second, files, services: await runningServices(system), check }
  })
}

export type { System }

/** Boots a system that can see the tool, the trees and the packages, for as long as `work` takes. */
export async function inThrowawaySystem<T>(
  tool: Tool,
  { trees }: Case,
  { packages }: Site,
  work: (system: System) => Promise<T>,
): Promise<T> {
  const system = new System()
  try {
    await system.boot([...tool.mounts, ...trees, ...(packages === undefined ? [] : [packages])])
    return await work(system)
  } finally {
    await system.shutDown()
  }
}

/** Makes a booted system ready for `apply`. */
export async function prepare(system: System, tool: Tool, subject: Case, { packages }: Site): Promise<void> {
  if (packages !== undefined) await offerPackages(system, packages)
  await configure(system, tool, subject)
  await system.sh(`export DEBIAN_FRONTEND=noninteractive\n${subject.setup}`)
}

async function offerPackages(system: System, folder: string): Promise<void> {
  // The release is named for the sake of states with `fromrepo`.
  const script = `cd /srv/apt; ln -s "$(cat)" more; apt-ftparchive packages more/ >>Packages
    . /etc/os-release; apt-ftparchive -o "APT::FTPArchive::Release::Codename=$VERSION_CODENAME" release . >/tmp/Release
    mv /tmp/Release .; apt-get update`
  await system.sh(script, folder)
}

async function configure(system: System, tool: Tool, { trees, pillar, override }: Case): Promise<void> {
  const options = {
    id: 'throwaway',
    file_client: 'local',
    file_roots: { base: trees },
    pillar_roots: { base: ['/srv/pillar'] },
  }
  await system.write(`/etc/${tool.name}/minion`, JSON.stringify(options))
  // Trees run it by this name too.
  await system.write('/usr/local/bin/salt-call', `#!/bin/sh\nexec ${join(tool.command)} "$@"\n`, '755')
  const parts = [...pillar.map((path) => readFileSync(path, 'utf8')), override]
  for (const [index, part] of parts.entries()) await system.write(`/srv/pillar/part${index}.sls`, part)
  await system.write('/srv/pillar/top.sls', `base: {'*': [${parts.map((_, index) => `part${index}`)}]}\n`)
  if (trees.some((tree) => readdirSync(tree).some((name) => /^_(modules|states|grains)$/.test(name))))
    await system.run(['salt-call', '--local', 'saltutil.sync_all'])
}

export async function apply(system: System, tool: Tool, { sls }: Case, args: string[] = []): Promise<Run> {
  const call = ['salt-call', '--local', '--out=json', 'state.apply', sls.join(','), ...args]
  const { stdout, stderr } = await system.run(call)
  const output = OUTPUT.safeParse(stdout.startsWith('{') ? JSON.parse(stdout) : undefined)
  if (!output.success) throw new BrineError('failed', `${tool.name} ran no state:\n${stdout}${stderr}`)
  return output.data.local
}

/** Without those that systemd starts on demand and stops when they idle. */
async function runningServices(system: System): Promise<string[]> {
  const units = await system.sh('systemctl list-units --type=service --state=running --plain --no-legend')
  return units
    .split('\n')
    .map((line) => line.replace(/\.service .*/, ''))
    .filter((name) => !/^(user@|systemd-(hostnamed|localed|timedated)$)/.test(name))
}
