// Installs the last commit in each way that npm can, outside the checkout, and runs the main job with each.
// It uses the node and npm on the PATH and their registry, and may compile SQLite several times.
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Exit, runCommand } from '../../shared/cli/exit.ts'
import { runMainJob } from './main-job.ts'
import { PROJECT } from './product.ts'
import { run } from './run.ts'

async function pack(scratch: string): Promise<string> {
  const cwd = join(scratch, 'clone')
  await run(['git', 'clone', PROJECT, cwd])
  // Building needs no SQLite.
  await run(['npm', 'ci', '--ignore-scripts'], { cwd })
  await run(['npm', 'pack'], { cwd })
  return join(cwd, readdirSync(cwd).find((name) => name.endsWith('.tgz')) ?? '')
}

/** Gives the folder of the commands. */
async function install(source: string, cwd: string, global: boolean): Promise<string> {
  mkdirSync(cwd)
  writeFileSync(join(cwd, 'package.json'), '{}')
  await run(['npm', 'install', source, ...(global ? ['--global', '--prefix', cwd] : [])], { cwd })
  return join(cwd, global ? 'bin' : 'node_modules/.bin')
}

void runCommand('try-npm', async () => {
  // `npm run -s` would pass its silence on, and hide why an install failed.
  delete process.env.npm_config_loglevel
  const scratch = mkdtempSync(join(tmpdir(), 'brine-npm-'))
  try {
    const tarball = await pack(scratch)
    for (const [way, source] of Object.entries({ tarball, global: tarball, git: `git+file://${PROJECT}` })) {
      const bin = await install(source, join(scratch, way), way === 'global')
      await runMainJob(`${bin}:${process.env.PATH}`, join(scratch, `${way}-fleet`))
      console.log(`${way}: installed, and ran the main job on Node ${process.version}`)
    }
    return Exit.success
  } finally {
    rmSync(scratch, { recursive: true })
  }
})
