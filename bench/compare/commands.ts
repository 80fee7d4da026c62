import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Settings } from '../../scripts/fleet/fleet.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { fromPlain } from '../../shared/data/values/convert.ts'
import { dumpYaml } from '../../shared/data/yaml/dump.ts'
import { runProgram } from '../../shared/system/process/run-program.ts'
import { ENVIRONMENT } from './systems.ts'

/** What a command's output must hold for its run to count. */
export interface Expected {
  readonly line: RegExp
  readonly times?: number
}

export const ALL_CHANGED = /^Succeeded: 200 \(changed=200\)$/
export const NONE_CHANGED = /^Succeeded: 200$/

/** Gives the milliseconds from a command's start to its exit. */
export async function timeCommand(
  argv: readonly [string, ...string[]],
  { line, times = 1 }: Expected,
  env?: NodeJS.ProcessEnv,
): Promise<number> {
  const startedAt = performance.now()
  const { status, stdout, stderr } = await runProgram(argv, { cwd: '/', env: { ...ENVIRONMENT, ...env } })
  const milliseconds = performance.now() - startedAt
  const output = stdout.toString()
  const found = output.split('\n').filter((text) => line.test(text)).length
  if (status === 0 && found === times) return milliseconds
  const fault = `ended with status ${status}, and printed ${line} ${found} of ${times} times`
  throw new BrineError('failed', `${argv.join(' ')} ${fault}:\n${output.slice(-1500)}${stderr.toString().slice(-1500)}`)
}

/** Makes `folder` both the configuration folder and the `root_dir` of a master or minion. */
export function configure(folder: string, role: 'master' | 'minion', settings: Settings): void {
  mkdirSync(folder, { recursive: true })
  writeFileSync(join(folder, role), dumpYaml(fromPlain({ root_dir: folder, ...settings })), { mode: 0o644 })
}

export function rootsOf(tree: string): Settings {
  return { file_roots: { base: [join(tree, 'states')] }, pillar_roots: { base: [join(tree, 'pillar')] } }
}
