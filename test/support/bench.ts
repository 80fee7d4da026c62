import { execFile } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { onTestFinished } from 'vitest'
import { scratch } from './scratch.ts'

const ROOT = fileURLToPath(new URL('../..', import.meta.url))
/** Only ends a run that hangs. */
export const TIMEOUT_MS = 400_000

/** Runs one of the programs in bench/. */
export function bench(name: string, ...flags: string[]) {
  const options = { cwd: ROOT, env: { ...process.env, TMPDIR: scratch() } }
  return new Promise<{ status: unknown; output: string }>((resolve) => {
    const args = ['--import', 'tsx', `bench/${name}.ts`, ...flags]
    const child = execFile(process.execPath, args, options, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, output: stdout + stderr }),
    )
    onTestFinished(() => void child.kill())
  })
}
