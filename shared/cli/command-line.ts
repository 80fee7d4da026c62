import { readFileSync } from 'node:fs'
import { machine, release, type } from 'node:os'
import { type Command, Option } from 'commander'
import { bareLines, withoutByteOrderMark } from '../base/text/lines.ts'
import { BRINE_VERSION } from '../base/version.ts'
import { saltName } from './salt-aliases.ts'
import { SALT_FLAGS, SPELLINGS } from './salt-flags.ts'
import { saltfileFlags } from './saltfile.ts'

const ARGS_STDIN = '--args-stdin'

/** The flags of the commands that take a function's arguments. */
export interface ArgumentFlags {
  readonly parse?: string | boolean
}

export function withArgumentFlags(command: Command): Command {
  return command
    .option('--no-parse <names>', 'keep the values of these keywords as text; commas separate the names')
    .option(ARGS_STDIN, 'take more flags and arguments from standard input, one to a line')
}

/** The keywords that `--no-parse` names. */
export function unparsedNames({ parse }: ArgumentFlags): string[] {
  return typeof parse === 'string' ? parse.split(',').map((name) => name.trim()) : []
}

/** Parses the process's arguments. Every other flag of the command's Salt namesake is taken, or refused by name. */
export function parseCommandLine(command: Command): Command {
  const section = saltName(command.name())
  command
    .option('--saltfile <file>', `take more flags from this file's \`${section}\` section`)
    .option('--versions-report', 'print the versions of Brine, Node and the system')
    .on('option:versions-report', printVersions)
  addSaltFlags(command)

  const words = process.argv.slice(2)
  if (findOption(command, ARGS_STDIN) && words.includes(ARGS_STDIN))
    words.push(...bareLines(withoutByteOrderMark(readFileSync(0, 'utf8'))))
  const saltfile = command.parse(words, { from: 'user' }).getOptionValue('saltfile')
  if (saltfile === undefined) return command
  // The command line comes last, so that it wins.
  return command.parse([...saltfileFlags(saltfile, section), ...words], { from: 'user' })
}

function findOption(command: Command, flag: string): Option | undefined {
  return command.options.find(({ long }) => long === flag)
}

function addSaltFlags(command: Command): void {
  const { withoutEffect = [], unsupported = {} } = SALT_FLAGS[command.name()] ?? {}
  const addHidden = (flags: string): Option => {
    const option = new Option(flags).hideHelp()
    command.addOption(option)
    return option
  }

  const spellings = Object.entries(SPELLINGS).flatMap(([flags, usual]) => {
    const original = findOption(command, usual)
    return original === undefined ? [] : [new Spelling(flags, original)]
  })
  for (const spelling of spellings) command.addOption(spelling.hideHelp())
  const refused = Object.entries(unsupported).map(([flags, reason]) => {
    const option = addHidden(flags)
    command.on(`option:${option.name()}`, () => command.error(`error: ${option.long} is not supported: ${reason}`))
    return option
  })
  const groups = {
    'Other spellings': spellings,
    'Without effect': withoutEffect.map(addHidden),
    'Not supported': refused,
  }
  const lines = Object.entries(groups).flatMap(([title, options]) =>
    options.length === 0
      ? []
      : `${title}: ${options.flatMap(({ short, long }) => (short ? [short, long] : long)).join(' ')}`,
  )
  if (lines.length > 0)
    command.addHelpText('after', `\nMore flags of ${saltName(command.name())}.\n${lines.join('\n')}`)
}

/** Sets the same value as `original`, and is checked in the same way. */
class Spelling extends Option {
  constructor(
    flags: string,
    private readonly original: Option,
  ) {
    super(flags)
    this.parseArg = original.parseArg
  }

  override attributeName(): string {
    return this.original.attributeName()
  }
}

function printVersions(): never {
  const { node, v8, openssl, uv } = process.versions
  const versions = { Brine: BRINE_VERSION, Node: node, V8: v8, OpenSSL: openssl, libuv: uv }
  const lines = Object.entries({ ...versions, System: `${type()} ${release()} ${machine()}` })
  process.stdout.write(lines.map(([name, version]) => `${name}: ${version}\n`).join(''))
  process.exit()
}
