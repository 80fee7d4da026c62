// `npm run bench:growth`: what becomes of time and memory when one thing is made ten times as large.
import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Command, Option } from 'commander'
import { Exit, runCommand } from '../shared/cli/exit.ts'
import { growFleet } from './growth/fleet-size.ts'
import { growHistory } from './growth/history.ts'
import { plot } from './growth/plot.ts'
import { type Finding, holds, type Study, tableOf } from './growth/series.ts'
import { growFiles, growOneFile, growPillar, growStates } from './growth/trees.ts'
import { describeMachine, note, temporaryFolder, wholeNumber } from './measure/benchmark.ts'
import { figure, seconds } from './measure/statistics.ts'
import { markdownTable, terminalTable, writeSection } from './measure/tables.ts'

const IDLE_LIMIT_PERCENT = 5

const SUBJECTS = {
  minions: growMinions,
  states: growStates,
  files: growFiles,
  pillar: growPillar,
  history: growHistory,
  'large-file': growOneFile,
}
const NAMES = Object.keys(SUBJECTS) as (keyof typeof SUBJECTS)[]

const flags = new Command('bench:growth')
  .addOption(new Option('--only <names...>', 'grow only these').choices(NAMES).default(NAMES, 'all'))
  .option('--shrink <factor>', 'divide every size by this, for a quick run', wholeNumber, 1)
  .option('--markdown <file>', 'write the results into this page, between its "growth" markers')
  .option('--plot <file>', 'write an SVG plot of latency and memory against fleet size')
  .parse()
  .opts<{ only: typeof NAMES; shrink: number; markdown?: string; plot?: string }>()

const idle: { holds: boolean; sentence: string }[] = []

await runCommand('bench:growth', async () => {
  const machine = describeMachine()
  const folder = temporaryFolder()
  console.log(`${machine}\n`)
  note(`working in ${folder}, which is kept if the run goes wrong`)
  const sizes = (...usual: number[]): number[] => usual.map((size) => Math.ceil(size / flags.shrink))
  const findings: Finding[] = []
  for (const name of flags.only) {
    const startedAt = performance.now()
    const finding = await SUBJECTS[name]({ folder: join(folder, name), sizes })
    findings.push(finding)
    note(`${finding.subject}, in ${seconds(performance.now() - startedAt)}`)
    for (const { what, values, unit } of finding.series) note(`  ${what}: ${values.map(figure).join('; ')} ${unit}`)
  }
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 })

  const table = tableOf(findings)
  const sentences = idle.map(({ sentence }) => sentence)
  console.log(['', terminalTable(table), '', ...sentences].join('\n'))
  if (flags.markdown)
    writeSection(flags.markdown, 'growth', [markdownTable(table), '', ...sentences, `${machine}.`].join('\n'))
  const allHold = findings.every(({ series }) => series.every(holds)) && idle.every((verdict) => verdict.holds)
  return allHold ? Exit.success : Exit.failed
})

async function growMinions(study: Study): Promise<Finding> {
  const { finding, points, idlePercent } = await growFleet(study)
  if (flags.plot) writeFileSync(flags.plot, plot(points))
  const isQuiet = idlePercent < IDLE_LIMIT_PERCENT
  const reading = `An idle master with ${figure(points.at(-1)?.minions ?? 0)} minions uses ${idlePercent.toFixed(1)}% of a core`
  idle.push({
    holds: isQuiet,
    sentence: `${reading}; the limit of ${IDLE_LIMIT_PERCENT}% ${isQuiet ? 'holds' : 'is missed'}.`,
  })
  return finding
}
