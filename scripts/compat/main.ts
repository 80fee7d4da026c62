// Compares Brine with Salt on state trees. docs/compatibility.md explains the method.
import { readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { stripVTControlCharacters } from 'node:util'
import { Command, Option } from 'commander'
import { which } from '../../modules/process/which.ts'
import { appendTo } from '../../shared/base/collections/append-to.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { someOf } from '../../shared/base/text/words.ts'
import { dict, readAs } from '../../shared/data/params/types.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { loadYaml } from '../../shared/data/yaml/load.ts'
import { EXIT, runComparison, userPath } from '../comparison.ts'
import { parseAnswers } from './answers.ts'
import { askBrine, askSalt, buildBrineSide, type Question } from './ask.ts'
import { compareAnswers, countApplicable, type Finding, missingNames, SUBJECTS } from './compare.ts'
import { productionTrees } from './production-trees.ts'

interface Options {
  readonly salt: string
  readonly id?: string[]
  readonly top?: boolean
  readonly fileRoot?: string[]
  readonly pillarRoot?: string[]
  readonly pillar?: string
  readonly examplePillar?: boolean
  readonly mount?: string[]
  readonly grains?: string
  readonly config?: string
  readonly production?: string
  readonly builtIn?: boolean
  readonly cache?: string
  readonly verbose?: boolean
}

const LABELS = ['built in', 'with salt_python'] as const
const LINES_OF_ONE_DIFFERENCE = 30

const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value]

const command = new Command('npm run compat --')
  .description("Compares Brine's pillar, low state and templated files with Salt's, without root or a network.")
  .argument('[dir...]', 'state trees, each compared by itself')
  .addOption(new Option('--salt <python>', 'a Python that has Salt installed').env('SALT_PYTHON').default('python3'))
  .option('--id <id>', 'a minion id (repeatable; default: minion.example.com)', repeated)
  .option('--top', 'compare what the top file gives each minion, instead of every SLS')
  .option('--file-root <dir>', 'another tree that this one draws on (repeatable)', repeated)
  .option('--pillar-root <dir>', 'a pillar tree (repeatable)', repeated)
  .addOption(new Option('--pillar <file>', 'one pillar SLS for every minion').conflicts('pillarRoot'))
  .addOption(new Option('--example-pillar', "use each tree's pillar.example").conflicts(['pillar', 'pillarRoot']))
  .option('--mount <name=dir>', 'a folder that the tree expects at /srv/NAME (repeatable)', repeated)
  .option('--grains <file>', 'YAML grains, over those of this machine')
  .option('--config <file>', 'YAML minion options, such as nodegroups')
  .option('--production <dir>', 'compare the public production trees in this folder, or those of them that are named')
  .option('--built-in', "leave out the second pass, in which Brine has Salt's Python")
  .option('--cache <dir>', "keep Salt's answers here, and reuse them while the tree is unchanged")
  .option('-v, --verbose', 'print differences in full, and what Salt cannot render')

function folder(path: string): string {
  if (!statSync(userPath(path), { throwIfNoEntry: false })?.isDirectory())
    throw new BrineError('not_found', `${path} is not a folder`)
  return userPath(path)
}

function mount(option: string): [string, string] {
  const [, name, path] = /^(\w[\w.-]*)=(.+)$/s.exec(option) ?? []
  if (name === undefined || path === undefined || /^(work|(salt|pillar)\d*)$/.test(name))
    throw new BrineError('invalid', `--mount takes NAME=DIR, where NAME is not salt, pillar or work (got ${option})`)
  return [name, folder(path)]
}

function program(name: string): string {
  const path = which(name.includes('/') ? userPath(name) : name)
  if (path === undefined) throw new BrineError('not_found', `${name} is not a program; give Salt's Python with --salt`)
  return path
}

function yamlDict(path: string): Dict {
  return readAs(
    dict,
    loadYaml(new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(userPath(path))), path),
    path,
  )
}

function questionFor(tree: string, options: Options): Question {
  const config = options.config === undefined ? new Dict() : yamlDict(options.config)
  const grains =
    options.grains === undefined ? readAs(dict, config.get('grains') ?? new Dict(), 'grains') : yamlDict(options.grains)
  const pillarFile = options.examplePillar ? join(tree, 'pillar.example') : options.pillar
  return {
    fileRoots: [tree, ...(options.fileRoot ?? [])].map(folder),
    pillarRoots: (options.pillarRoot ?? []).map(folder),
    pillarFile: pillarFile && userPath(pillarFile),
    mounts: (options.mount ?? []).map(mount),
    python: program(options.salt),
    minions: (options.id ?? ['minion.example.com']).map((id) => [id, grains]),
    scope: options.top ? 'top' : 'every-sls',
    config,
  }
}

/** What Brine made of a tree, by itself and then with Salt's Python. */
type Outcomes = readonly [builtIn: Finding[], withSalt: Finding[]]

async function compareTree(tree: string, question: Question, options: Options): Promise<Outcomes> {
  const saltAnswers = await askSalt(question, options.cache && userPath(options.cache))
  const salt = parseAnswers(saltAnswers)
  async function compare(label: string, saltPython: string | false): Promise<Finding[]> {
    const config = question.config.copy().set('salt_python', saltPython)
    const brine = parseAnswers(await askBrine({ ...question, config }, saltAnswers))
    const findings = compareAnswers(salt, brine)
    for (const finding of findings) printFinding(finding, options.verbose ?? false)
    printUnresolved(findings)
    if (saltPython === false) printAgreement(missingNames(findings), brine.lacks)
    console.log(`${tree} (Salt ${salt.version}), ${label}: ${counts(findings)}`)
    return findings
  }
  return [await compare(LABELS[0], false), options.builtIn ? [] : await compare(LABELS[1], question.python)]
}

function printAgreement(missing: readonly string[], reported: readonly string[]): void {
  const missed = missing.filter((name) => !reported.includes(name))
  const others = reported.filter((name) => !missing.includes(name))
  const parts = [
    `migrate.check reports ${missing.length - missed.length} of the ${missing.length} names that are missing`,
  ]
  if (missed.length > 0) parts.push(`it MISSES ${missed.join(', ')}`)
  if (others.length > 0) parts.push(`in what was not compared it finds ${others.join(', ')}`)
  console.log(stripVTControlCharacters(parts.join('; ')))
}

function printUnresolved(findings: readonly Finding[]): void {
  const users = new Map<string, string[]>()
  for (const { sls = '', unresolved = [] } of findings) for (const name of unresolved) appendTo(users, name, sls)
  for (const [name, names] of [...users].sort(([, a], [, b]) => b.length - a.length))
    console.log(stripVTControlCharacters(`UNRESOLVED ${name}: ${someOf([...new Set(names)])}`))
}

function printFinding({ subject, name, verdict, detail }: Finding, verbose: boolean): void {
  if (verdict === 'same' || (verdict === 'unrendered' && !verbose)) return
  const lines = detail.split('\n')
  const shown = verbose ? lines : lines.slice(0, LINES_OF_ONE_DIFFERENCE)
  if (shown.length < lines.length) shown.push(`and ${lines.length - shown.length} more lines`)
  const heading = `${verdict === 'different' ? 'DIFFERENT' : 'Salt cannot render'} ${subject}: ${name}`
  console.log(stripVTControlCharacters([heading, ...shown].join('\n    ')))
}

function counts(findings: readonly Finding[]): string {
  const { applicable, rendered } = countApplicable(findings)
  const same = SUBJECTS.map((subject) => {
    const count = (verdict: Finding['verdict']) =>
      findings.filter((finding) => finding.subject === subject && finding.verdict === verdict).length
    const unrendered = count('unrendered') > 0 ? ` (${count('unrendered')} more fail in Salt)` : ''
    return `${subject}s ${count('same')}/${count('same') + count('different')}${unrendered}`
  })
  return `applicable SLS files ${applicable}/${rendered}; the same ${same.join(', ')}`
}

function questionsFor(folders: readonly string[], options: Options): [string, Question][] {
  if (options.production === undefined) return folders.map((tree) => [tree, questionFor(tree, options)])
  const trees = [...productionTrees(folder(options.production), program(options.salt))]
  return trees.filter(([name]) => folders.length === 0 || folders.includes(name))
}

async function main(folders: readonly string[], options: Options): Promise<number> {
  const questions = questionsFor(folders, options)
  if (questions.length === 0) throw new BrineError('invalid', 'name a tree; --help says how')
  await buildBrineSide()
  const outcomes: Outcomes[] = []
  for (const [tree, question] of questions) outcomes.push(await compareTree(tree, question, options))
  const totals = LABELS.slice(0, options.builtIn ? 1 : 2).map((label, index) => ({
    label,
    findings: outcomes.flatMap((outcome, tree) => (outcome[index] ?? []).map((finding) => ({ ...finding, tree }))),
  }))
  if (questions.length > 1)
    for (const { label, findings } of totals)
      console.log(`All ${questions.length} trees, ${label}: ${counts(findings)}`)
  const { findings = [] } = totals.at(-1) ?? {}
  if (findings.some(({ verdict, unresolved }) => verdict === 'different' || unresolved?.length)) return EXIT.different
  if (findings.some(({ subject, verdict }) => subject === 'low state' && verdict === 'same')) return EXIT.same
  throw new BrineError('failed', 'Salt rendered no SLS, so nothing was compared. --verbose shows why.')
}

await runComparison(command, () => main(command.args, command.opts<Options>()))
