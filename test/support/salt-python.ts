import { execFile } from 'node:child_process'
import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { installSalt, type SaltSeries } from '../../scripts/fleet/salt.ts'

const run = promisify(execFile)

/** A saltext package, and the library behind the `mako` renderer. */
const PACKAGES = ['saltext-grafana==1.0.0', 'Mako==1.3.10']

/** A Python with that release of Salt and `PACKAGES`. They go in an environment of their own, so Salt's stays as it comes. */
export async function installSaltPython(series: SaltSeries): Promise<string> {
  const base = join(await installSalt(series), 'bin/python')
  const venv = join(base, `../../../salt${series}-extended`)
  const python = join(venv, 'bin/python')
  const marker = join(venv, PACKAGES.join(','))
  if (existsSync(marker)) return python
  await run(base, ['-m', 'venv', '--clear', '--without-pip', venv])
  const packagesOf = async (program: string) =>
    (await run(program, ['-c', "import sysconfig; print(sysconfig.get_path('purelib'))"])).stdout.trim()
  writeFileSync(join(await packagesOf(python), 'salt.pth'), await packagesOf(base))
  await run(python, ['-m', 'pip', 'install', '--quiet', '--disable-pip-version-check', '--no-deps', ...PACKAGES])
  writeFileSync(marker, '')
  return python
}
