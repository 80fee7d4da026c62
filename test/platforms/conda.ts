import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'

export const CONDA_ROOT = join(homedir(), '.cache/brine-platforms')

/** Installs packages of conda-forge unless `program` is there from an earlier run, and gives its folder. */
export async function fromConda(name: string, program: string, packages: string[]) {
  const prefix = join(CONDA_ROOT, name)
  if (!existsSync(join(prefix, 'bin', program)))
    await promisify(execFile)('micromamba', ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', ...packages])
  return join(prefix, 'bin')
}
