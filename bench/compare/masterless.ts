import { mkdirSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { FLEET_TREE } from '../measure/benchmark.ts'
import { ALL_CHANGED, configure, NONE_CHANGED, rootsOf, timeCommand } from './commands.ts'
import { filesWritten } from './files-written.ts'
import type { System } from './systems.ts'
import type { Trial } from './trial.ts'

const WORK = 'files of a masterless run'
const ID = 'web1'
const RUNS = 7
const PLAYBOOK = fileURLToPath(new URL('ansible/site.yml', import.meta.url))

export async function measureMasterless(trial: Trial, system: System): Promise<void> {
  if (!trial.wants('local', 'local-first')) return
  const apply = (folder: string, line: RegExp): Promise<number> =>
    timeCommand([system.program('-call'), '-c', folder, '--local', 'state.apply'], { line })
  /** With nothing written yet, and nothing cached. */
  const applyFirst = (folder: string): Promise<number> => {
    const grains = { sandbox: join(folder, 'sandbox') }
    configure(folder, 'minion', { ...system.settings, ...rootsOf(FLEET_TREE), id: ID, master: '127.0.0.1', grains })
    return apply(folder, ALL_CHANGED)
  }

  const converged = trial.folderFor(system.name, 'local')
  await applyFirst(converged)
  await apply(converged, NONE_CHANGED)
  await trial.measure('local', system.name, RUNS, () => apply(converged, NONE_CHANGED))
  await trial.measure('local-first', system.name, RUNS, (run) => applyFirst(`${converged}-${run}`))
  trial.produced(WORK, system.name, filesWritten(join(converged, 'sandbox')))
}

/** A run takes about a minute, so there is one of each kind, and the warm-up is a single task. */
export async function measureAnsible(trial: Trial, venv: string): Promise<void> {
  if (!trial.wants('local', 'local-first')) return
  const home = trial.folderFor('ansible')
  mkdirSync(home)
  const env = { HOME: home, ANSIBLE_PIPELINING: 'true', ANSIBLE_PYTHON_INTERPRETER: resolve(venv, 'bin/python') }
  const local = ['--connection=local', `--inventory=${ID},`]
  const sandboxOf = (run: number): string => join(home, `sandbox-${run}`)
  const play = (run: number, line: RegExp): Promise<number> => {
    const variables = `--extra-vars=${JSON.stringify({ sandbox: sandboxOf(run) })}`
    return timeCommand([resolve(venv, 'bin/ansible-playbook'), ...local, variables, PLAYBOOK], { line }, env)
  }
  const [allChanged, noneChanged] = [/ok=6 +changed=6 /, /ok=5 +changed=0 /]

  await timeCommand([resolve(venv, 'bin/ansible'), ...local, ID, '--module-name=ping'], { line: /"pong"/ }, env)
  if (!trial.wants('local-first')) await play(0, allChanged)
  await trial.measure('local-first', 'Ansible', 1, (run) => play(run, allChanged))
  await trial.measure('local', 'Ansible', 1, () => play(0, noneChanged))
  trial.produced(WORK, 'Ansible', filesWritten(sandboxOf(0)))
}
