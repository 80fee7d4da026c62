import { existsSync, readFileSync } from 'node:fs'
import { userInfo } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import type { Settings } from '../../scripts/fleet/fleet.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { runProgram } from '../../shared/system/process/run-program.ts'

/** Brine or Salt. They take the same commands and options, so one piece of code measures both. */
export interface System {
  readonly name: 'Brine' | 'Salt'
  readonly version: string
  /** The path of `brine` or `salt`, with this after it. */
  program(suffix: '' | '-master' | '-minion' | '-call' | '-key'): string
  /** Options that only this system has. */
  readonly settings: Settings
}

const PROJECT = fileURLToPath(new URL('../..', import.meta.url))

const SALT_SETTINGS: Settings = {
  user: userInfo().username,
  // These two grains ask the DNS about every address and run lspci. The tree reads neither.
  enable_fqdns_grains: false,
  enable_gpu_grains: false,
  // So that no job of the minion's own runs beside the one being measured.
  mine_enabled: false,
  // These only shorten the waits between measurements.
  acceptance_wait_time: 1,
  random_reauth_delay: 1,
}

/** None of the caller's variables, some of which slow a start: with NODE_EXTRA_CA_CERTS, Node's takes three times as long. */
export const ENVIRONMENT: NodeJS.ProcessEnv = {
  PATH: `${dirname(process.execPath)}:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin`,
  LANG: 'C.UTF-8',
}

export function brine(): System {
  const { version, bin } = JSON.parse(readFileSync(join(PROJECT, 'package.json'), 'utf8'))
  return { name: 'Brine', version, settings: {}, program: (suffix) => join(PROJECT, bin[`brine${suffix}`]) }
}

export async function saltIn(venv: string): Promise<System> {
  const version = await versionIn(venv, 'salt')
  return { name: 'Salt', version, settings: SALT_SETTINGS, program: (suffix) => resolve(venv, 'bin', `salt${suffix}`) }
}

/** The release of a package in a virtual environment, and of its Python. */
export async function versionIn(venv: string, name: string): Promise<string> {
  const python = resolve(venv, 'bin/python')
  const script = `import importlib.metadata as m, platform; print(m.version('${name}'), 'on Python', platform.python_version())`
  const answer = existsSync(python) ? await runProgram([python, '-c', script]) : undefined
  if (answer?.status === 0) return answer.stdout.toString().trim()
  const remedy = `python3 -m venv ${venv} && ${join(venv, 'bin/pip')} install ${name}`
  throw new BrineError('not_found', `${venv} is not a virtual environment with ${name} in it. To make one: ${remedy}`)
}
