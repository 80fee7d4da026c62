import { join, resolve } from 'node:path'
import { type Case, FORMULA_CASES, readCases } from '../../scripts/twins/cases.ts'
import { label, verdict } from '../../scripts/twins/compare.ts'
import { buildImage, type Site, siteFor } from '../../scripts/twins/site.ts'
import { apply, BRINE, inThrowawaySystem, prepare, type System, saltIn, type Tool } from '../../scripts/twins/twin.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { millisecondsBetween } from './formula.ts'
import type { Trial } from './trial.ts'

/** Cases of `npm run twins` that can share a host, and in which neither Salt nor Brine changes anything a second time. */
const NAMES = ['nginx', 'openssh', 'php', 'redis', 'memcached', 'template', 'locale', 'sysctl', 'timezone', 'vim']
/** No service watches its file, so no restart is timed. */
const TEMPLATE = 'vim/files/vimrc'
const RUNS = 5

/** The clock is read inside the system, so that entering it is not counted. */
const TIMED = 'start=$EPOCHREALTIME; "$@" >/tmp/output; echo "$start $EPOCHREALTIME"; cat /tmp/output'

/** The ten as one case. `folder` holds their checkouts. */
export function formulasIn(folder: string): Case {
  const cases = readCases(FORMULA_CASES, folder, NAMES)
  const all = (field: 'trees' | 'sls' | 'pillar' | 'packages') => cases.flatMap((each) => each[field])
  const lines = (field: 'override' | 'setup') => cases.map((each) => each[field]).join('\n')
  return {
    ...{ name: 'formulas', services: [], check: '', varies: [], excused: [] },
    ...{ trees: all('trees'), sls: all('sls'), pillar: all('pillar'), packages: all('packages') },
    ...{ override: lines('override'), setup: lines('setup') },
  }
}

/** Each contender gets a throwaway system of its own, which has no network. */
export async function measureFormulas(trial: Trial, formulas: Case, salt: string | undefined): Promise<void> {
  if (!trial.wants('formulas', 'formulas-edit')) return
  const site = await siteFor(formulas, await buildImage())
  await measureIn(trial, 'Brine', BRINE, formulas, site)
  if (salt) await measureIn(trial, 'Salt', saltIn(resolve(salt)), formulas, site)
}

function measureIn(trial: Trial, who: 'Brine' | 'Salt', tool: Tool, formulas: Case, site: Site): Promise<void> {
  return inThrowawaySystem(tool, formulas, site, async (system) => {
    await prepare(system, tool, formulas, site)
    // The checkouts are read-only, so a copy takes the template's place.
    const template = join(formulas.trees.find((tree) => tree.endsWith('/vim-formula')) ?? '', TEMPLATE)
    await system.sh('path=$(cat); cp "$path" /srv/template; mount --bind /srv/template "$path"', template)

    await apply(system, tool, formulas)
    const states = Object.entries(await apply(system, tool, formulas))
    trial.produced(
      'states of the ten formulas',
      who,
      new Map(states.map(([key, state]) => [label(key), verdict(state)])),
    )

    const summary = `Succeeded: ${states.length}`
    await trial.measure('formulas', who, RUNS, () => timeApply(system, formulas, summary))
    await trial.measure('formulas-edit', who, RUNS, async (run) => {
      await system.sh('cat >>/srv/template', `" Edit {{ ${run} + 1 }}\n`)
      return timeApply(system, formulas, `${summary} (changed=1)`)
    })
  })
}

/** The run counts only if it prints `summary`. */
async function timeApply(system: System, { sls }: Case, summary: string): Promise<number> {
  const call = ['salt-call', '--local', 'state.apply', sls.join(',')]
  const { stdout, stderr } = await system.run(['bash', '--norc', '-c', TIMED, 'timed', ...call])
  const [times = '', ...output] = stdout.split('\n')
  if (output.includes(summary)) return millisecondsBetween(times)
  throw new BrineError(
    'failed',
    `the ten formulas did not end in '${summary}':\n${stdout.slice(-1500)}${stderr.slice(-1500)}`,
  )
}
