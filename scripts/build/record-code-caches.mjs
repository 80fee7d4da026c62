// Runs the commands once, in a scratch folder, so that their launchers save the bytecode of what a run calls.
import { spawnSync } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

const TREE = fileURLToPath(new URL('rehearsal', import.meta.url))
const NO_MASTER = 69

/** Each adds to what the runs before it recorded. Daemons have no cache: they start once, and it would cost them memory. */
const REHEARSALS = [
  { command: ['brine-call', '--local', 'state.apply'], status: 0 },
  { command: ['brine-call', '--local', 'state.apply'], status: 0 },
  { command: ['brine', '*', 'state.apply', 'test=True'], status: NO_MASTER },
  { command: ['brine-run', 'jobs.list_jobs'], status: NO_MASTER },
]

/** The caches are for `node`, which must be the one that will run them. */
export function recordCodeCaches(dist, node = process.execPath) {
  const scratch = mkdtempSync(join(tmpdir(), 'brine-build-'))
  try {
    const settings = {
      root_dir: scratch,
      file_roots: { base: [`${TREE}/states`] },
      pillar_roots: { base: [`${TREE}/pillar`] },
    }
    writeFileSync(join(scratch, 'master'), JSON.stringify(settings))
    writeFileSync(join(scratch, 'minion'), JSON.stringify({ ...settings, id: 'rehearsal', grains: { scratch } }))
    const env = { PATH: process.env.PATH, BRINE_CONFIG_DIR: scratch, BRINE_RECORD_CODE_CACHE: '1' }
    for (const { command, status } of REHEARSALS) {
      const [program, ...args] = command
      const ended = spawnSync(node, [join(dist, `${program}.js`), ...args], { env, encoding: 'utf8' })
      if (ended.status !== status) throw new Error(`${command.join(' ')} went wrong:\n${ended.stdout}${ended.stderr}`)
    }
  } finally {
    rmSync(scratch, { recursive: true })
  }
}
