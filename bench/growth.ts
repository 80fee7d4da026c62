// `npm run bench:growth`: what becomes of time and memory when one thing is made ten times as large.
import { rmSync, writeFileSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'
import { Command, Option } from 'commander'
import { Exit, runCommand } from '../shared/cli/exit.ts'
import { growLargePillars, growMine } from './growth/fleet-pillar.ts'
import { growFleet } from './growth/fleet-size.ts'
import { growHistory } from './growth/history.ts'
import { plot } from './growth/plot.ts'
import { type Finding, holds, tableOf } from './growth/series.ts'
import { growFiles, growOneFile, growPillar, growStates } from './growth/trees.ts'
import { describeMachine, note, temporaryFolder, wholeNumber } from './measure/benchmark.ts'
import { figure, seconds } from './measure/statistics.ts'
import { markdownTable, terminalTable, writeSection } from './measure/tables.ts'

const SUBJECTS = {
  minions: growFleet,
  states: growStates,
  files: growFiles,
  pillar: growPillar,
  'large-pillars': growLargePillars,
  mine: growMine,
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

await runCommand('bench:growth', async () => {
  const machine = describeMachine()
  console.log(`${machine}\n`)
  const findings = await growEach()

  const table = tableOf(findings)
  const limits = findings.flatMap(({ limit }) => limit ?? [])
  const sentences = limits.map(({ reading, holds }) => `${reading}: ${holds ? 'holds' : 'missed'}.`)
  console.log(['', terminalTable(table), '', ...sentences].join('\n'))
  const points = findings.flatMap(({ points }) => points ?? [])
  const picture = points.length > 0 ? flags.plot : undefined
  if (picture) writeFileSync(picture, plot(points))
  if (flags.markdown) {
    const link = picture && `![Latency and memory against fleet size](${relative(dirname(flags.markdown), picture)})`
    const paragraphs = [markdownTable(table), [...sentences, `${machine}.`].join('\n'), link]
    writeSection(flags.markdown, 'growth', paragraphs.filter(Boolean).join('\n\n'))
  }
  const allHold = findings.every(({ series }) => series.every(holds)) && limits.every((limit) => limit.holds)
  return allHold ? Exit.success : Exit.failed
})

async function growEach(): Promise<Finding[]> {
  const folder = temporaryFolder()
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
  rmSync(folder, { recursive: true, maxRetries: 5 })
  return findings
}
