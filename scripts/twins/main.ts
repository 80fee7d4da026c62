// Applies state trees with Brine and with Salt in twin throwaway systems. docs/hosts.md explains the method.
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Command } from 'commander'
import { describeError } from '../../shared/base/errors/brine-error.ts'
import { EXIT, runComparison, userPath } from '../comparison.ts'
import { type Case, existing, FORMULA_CASES, readCases } from './cases.ts'
import { differences, label, verdict } from './compare.ts'
import { buildImage, digest, siteFor, storeOf } from './site.ts'
import { BRINE, type Outcome, type Run, runTwin, saltIn } from './twin.ts'

interface Options {
  readonly salt: string
  readonly trees: string
  readonly cases: string
  readonly reuse?: boolean
}

const LINES_OF_ONE_FINDING = 20

const command = new Command('npm run twins --')
  .description('Applies state trees with Brine and with Salt in twin throwaway systems, and compares them. Needs root.')
  .argument('[case...]', 'the cases to run (default: all)')
  .requiredOption('--salt <dir>', "a virtual environment with Salt, made by Debian 12's /usr/bin/python3", userPath)
  .requiredOption('--trees <dir>', "the folder that the cases' paths start from", userPath)
  .option('--cases <file>', 'the trees, pillar and SLS names of each case', userPath, FORMULA_CASES)
  .option(
    '--reuse',
    "take Salt's outcome from the last run of the same case, which is right if its trees are unchanged",
  )

async function main(names: string[], options: Options): Promise<number> {
  const cases = readCases(existing(options.cases), options.trees, names)
  existing(join(options.salt, 'bin/python'))
  const image = await buildImage()
  console.log(`Outcomes are kept in ${storeOf(image)}`)

  let status = EXIT.same
  for (const subject of cases) {
    try {
      if (!(await compareCase(subject, image, options))) status = Math.max(status, EXIT.different)
    } catch (error) {
      console.log(`${subject.name}: not compared\n${indented(describeError(error))}`)
      status = EXIT.trouble
    }
  }
  return status
}

async function compareCase(subject: Case, image: string, options: Options): Promise<boolean> {
  const [site, store] = [await siteFor(subject, image), storeOf(image)]
  const { services, varies, excused, ...inputs } = subject
  const kept = join(store, `${subject.name}.salt-${digest([inputs, options.salt])}.json`)
  if (!(options.reuse && existsSync(kept)))
    writeFileSync(kept, JSON.stringify(await runTwin(saltIn(options.salt), subject, site)))
  const salt: Outcome = JSON.parse(readFileSync(kept, 'utf8'))
  const brine = await runTwin(BRINE, subject, site)
  writeFileSync(join(store, `${subject.name}.brine.json`), JSON.stringify(brine))

  const found = differences(salt, brine, { services, varies, excused })
  const sizes = `${Object.keys(salt.first).length} states, ${Object.keys(salt.files).length} files`
  console.log(`${subject.name}: ${found.length === 0 ? 'same' : `${found.length} differences`} (${sizes})`)
  for (const line of [...summary('Salt', salt, services), ...summary('Brine', brine, services), ...found])
    console.log(indented(line))
  return found.length === 0
}

function summary(tool: string, { first, second, services }: Outcome, wanted: string[]): string[] {
  const having = (run: Run, which: string) => Object.entries(run).filter(([, state]) => verdict(state) === which)
  const counts = (run: Run): string =>
    `${having(run, 'changed').length} changed, ${having(run, 'failed').length} failed`
  const running = wanted.filter((name) => services.includes(name))
  return [
    `${tool}: ${counts(first)}; then ${counts(second)}${running.length > 0 ? `; running: ${running.join(' ')}` : ''}`,
    ...having(first, 'failed').map(([key, { comment }]) => `  failed: ${label(key)}: ${`${comment}`.split('\n')[0]}`),
    ...having(second, 'changed').map(([key]) => `  changed again: ${label(key)}`),
  ]
}

function indented(text: string): string {
  const lines = text.trimEnd().split('\n')
  const shown = lines.length > LINES_OF_ONE_FINDING ? [...lines.slice(0, LINES_OF_ONE_FINDING), '...'] : lines
  return `  ${shown.join('\n      ')}`
}

await runComparison(command, () => main(command.args, command.opts<Options>()))
