// `npm run bench`: Brine and its peers in turn, in one run. docs/performance.md gives the method of each row.
import { chmodSync, rmSync, writeFileSync } from 'node:fs'
import { Command, Option } from 'commander'
import { Exit, runCommand } from '../shared/cli/exit.ts'
import { measureCrowd } from './compare/crowd.ts'
import { checkFormula, measureFormula } from './compare/formula.ts'
import { formulasIn, measureFormulas } from './compare/formulas.ts'
import { measureAnsible, measureMasterless } from './compare/masterless.ts'
import { agreementsOf, comparisonsOf, tableOf } from './compare/report.ts'
import { ROW_NAMES } from './compare/rows.ts'
import { brine, saltIn, versionIn } from './compare/systems.ts'
import { type Choices, Trial } from './compare/trial.ts'
import { measureStockMinions, measureWithMaster } from './compare/with-master.ts'
import { describeMachine, note, positiveNumber, temporaryFolder, wholeNumber } from './measure/benchmark.ts'
import { markdownTable, terminalTable, writeSection } from './measure/tables.ts'

interface Flags extends Choices {
  readonly salt?: string
  readonly ansible?: string
  readonly formula?: string
  readonly trees?: string
  readonly markdown?: string
  readonly json?: string
}

const flags = new Command('bench')
  .addOption(new Option('--salt <folder>', 'a virtual environment with Salt').env('BENCH_SALT'))
  .addOption(new Option('--ansible <folder>', 'a virtual environment with ansible-core').env('BENCH_ANSIBLE'))
  .addOption(new Option('--formula <folder>', 'a checkout of php-formula').env('BENCH_FORMULA'))
  .addOption(new Option('--trees <folder>', 'a folder with checkouts of the ten formulas').env('BENCH_TREES'))
  .addOption(new Option('--rows <names...>', 'measure only these').choices(ROW_NAMES).default(ROW_NAMES, 'all'))
  .option('--runs <count>', "runs of each row, in place of the row's own number", wholeNumber)
  .option('--minions <count>', 'real minions', wholeNumber, 20)
  .option('--simulated <count>', 'simulated minions', wholeNumber, 5000)
  .option('--rest <seconds>', 'how long daemons are idle before their memory is read', positiveNumber, 35)
  .option('--markdown <file>', 'write the results into this page, between its "bench" markers')
  .option('--json <file>', 'write every reading to this file')
  .parse()
  .opts<Flags>()

await runCommand('bench', async () => {
  const { salt, ansible, formula, trees } = flags
  const stock = salt ? await saltIn(salt) : undefined
  const systems = stock ? [brine(), stock] : [brine()]
  const versions = systems.map(({ name, version }) => `${name} ${version}`)
  if (ansible) versions.push(`ansible-core ${await versionIn(ansible, 'ansible-core')}`)
  if (formula) checkFormula(formula)
  const formulas = trees ? formulasIn(trees) : undefined
  const machine = describeMachine()
  console.log(`${versions.join('; ')}\n${machine}\n`)
  if (!salt) note('Salt is not measured, nor are its minions under Brine: give --salt or BENCH_SALT')
  if (!ansible) note('Ansible is not measured: give --ansible or BENCH_ANSIBLE')
  if (!formula) note('The formula is not measured: give --formula or BENCH_FORMULA')
  if (!trees) note('The ten formulas are not measured: give --trees or BENCH_TREES')

  const folder = temporaryFolder()
  // The formula's sandbox is another user's.
  chmodSync(folder, 0o711)
  note(`working in ${folder}, which is kept if the run goes wrong`)
  const trial = new Trial(flags, folder)
  for (const system of systems) await measureMasterless(trial, system)
  if (ansible) await measureAnsible(trial, ansible)
  if (formula) for (const system of systems) await measureFormula(trial, system, formula)
  if (formulas) await measureFormulas(trial, formulas, salt)
  for (const system of systems) await measureWithMaster(trial, system)
  if (stock) await measureStockMinions(trial, stock)
  await measureCrowd(trial)
  rmSync(folder, { recursive: true, maxRetries: 5 })

  const comparisons = comparisonsOf(trial)
  const [table, agreements] = [tableOf(comparisons), agreementsOf(trial)]
  console.log(['', terminalTable(table), '', ...agreements].join('\n'))
  const footing = [`${versions.join('; ')}.`, `${machine}.`, ...agreements]
  if (flags.markdown) writeSection(flags.markdown, 'bench', [markdownTable(table), '', ...footing].join('\n'))
  if (flags.json) writeFileSync(flags.json, `${JSON.stringify({ versions, machine, comparisons }, null, 2)}\n`)
  return comparisons.some(({ holds }) => holds === false) ? Exit.failed : Exit.success
})
