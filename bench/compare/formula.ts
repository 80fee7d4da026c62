import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { runSandboxed, WORK } from '../../scripts/compat/sandbox.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { configure, rootsOf } from './commands.ts'
import type { System } from './systems.ts'
import type { Product, Trial } from './trial.ts'

/** What the formula's own test suite applies on Debian. */
const PILLAR = 'test/salt/pillar/debian.sls'
const SLS = ['_mapdata', 'repo', 'fpm.install', 'fpm.config', 'fpm.pools', 'modules', 'fpm.service']
const RUNS = 3

/** The clock is read inside the sandbox, so that setting that up is not counted. */
const TIMING_LOOP = `
runs=$1; shift
for ((run = 0; run < runs; run++)); do
  start=$EPOCHREALTIME
  "$@" > lowstate.json || { cat lowstate.json >&2; exit 1; }
  echo "$start $EPOCHREALTIME" >> times
done`

export function checkFormula(folder: string): void {
  if (!existsSync(join(folder, PILLAR)))
    throw new BrineError('not_found', `${folder} is not a checkout of php-formula: it has no ${PILLAR}`)
}

/** The formula is somebody else's code, so it runs without root and without a network. */
export async function measureFormula(trial: Trial, system: System, formula: string): Promise<void> {
  if (!trial.wants('formula')) return
  const folder = trial.folderFor(system.name, 'formula')
  const work = join(folder, 'work')
  const tree = join(folder, 'tree')
  cpSync(resolve(formula, 'php'), join(tree, 'states/php'), { recursive: true })
  cpSync(resolve(formula, PILLAR), join(tree, 'pillar/php.sls'))
  writeFileSync(join(tree, 'states/top.sls'), `base: {'*': [${SLS.map((name) => `php.${name}`).join(', ')}]}\n`)
  writeFileSync(join(tree, 'pillar/top.sls'), "base: {'*': [php]}\n")
  const inside = { ...rootsOf('/srv/tree'), root_dir: WORK, user: undefined }
  configure(work, 'minion', { ...system.settings, ...inside, id: 'web1', master: '127.0.0.1' })

  const call = [system.program('-call'), '-c', WORK, '--local', '--out=json', 'state.show_lowstate']
  const withWarmUp = String(1 + trial.runs(RUNS))
  const sandbox = { folder, mounts: new Map(), programs: dirname(process.execPath) }
  await runSandboxed(sandbox, ['bash', '-c', TIMING_LOOP, 'timing', withWarmUp, ...call])

  const [, ...times] = readFileSync(join(work, 'times'), 'utf8').trim().split('\n').map(millisecondsBetween)
  trial.record('formula', system.name, times)
  trial.produced('states of the formula', system.name, statesIn(readFileSync(join(work, 'lowstate.json'), 'utf8')))
}

export function millisecondsBetween(line: string): number {
  const [start, end] = line.split(' ')
  return (Number(end) - Number(start)) * 1000
}

/** `npm run compat` compares their arguments too, with the release of Salt whose behaviour Brine follows. */
function statesIn(output: string): Product {
  const chunks: (string | Record<string, string>)[] = JSON.parse(output).local
  return new Map(
    chunks.map((chunk) => {
      if (typeof chunk === 'string') throw new BrineError('failed', `the formula did not compile: ${chunk}`)
      return [`${chunk.state}: ${chunk.__id__}: ${chunk.name}`, `${chunk.fun}, from ${chunk.__sls__}`]
    }),
  )
}
