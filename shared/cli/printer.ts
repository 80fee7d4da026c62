import { appendFileSync, writeFileSync } from 'node:fs'
import { type Command, InvalidArgumentError, Option } from 'commander'
import { type Color, painter } from '../base/text/terminal.ts'
import { OUTPUT_OPTIONS } from '../config/output-options.ts'
import { readOptions } from '../config/read-options.ts'
import { flag, readAs } from '../data/params/types.ts'
import { Dict } from '../data/values/dict.ts'
import { str } from '../data/values/repr.ts'
import type { Value } from '../data/values/value.ts'
import { isStateRun } from '../secrets/unmask.ts'
import { loadOutputter, OUTPUTTER_NAMES } from './output/format.ts'

export interface OutputFlags {
  readonly out?: string
  readonly outIndent?: number
  readonly outFile?: string
  readonly outFileAppend?: boolean
  readonly color?: boolean
  readonly forceColor?: boolean
  readonly stateOutput?: string
  readonly stateVerbose?: string
  readonly outputDiff?: boolean
}

export interface Printer {
  readonly format: string
  readonly color: boolean
  print(data: Value, failed?: boolean): void
  /** One line of text among the results. */
  note(color: Color, text: string): void
}

/** What programs read. In these, a mask would be taken for the value. */
const MACHINE_FORMATS = ['json', 'yaml', 'raw', 'pprint', 'newline_values_only', 'txt']

export function withOutputFlags(command: Command): Command {
  return command
    .addOption(new Option('--out <format>', 'how to print results').choices(OUTPUTTER_NAMES))
    .option('--out-indent <spaces>', 'indentation of json, yaml and nested; negative for one line', parseIndent)
    .option('--out-file <file>', 'write results to this file')
    .option('--out-file-append', 'add to that file rather than replace it')
    .option('--no-color', 'never use colour')
    .option('--force-color', 'use colour even without a terminal')
    .option('--state-output <mode>', 'full, terse, mixed, changes or filter')
    .option('--state-verbose <bool>', 'whether to show states that changed nothing')
    .option('--output-diff', 'show only the states that changed or failed')
}

/** The outputter that suits a function's result when the user names none. */
export function naturalFormat(fun: string): string {
  return isStateRun(fun) ? 'highstate' : 'nested'
}

export function isForProgram(flags: OutputFlags, opts: Dict): boolean {
  return MACHINE_FORMATS.includes(formatOf(flags, opts, 'nested'))
}

function formatOf(flags: OutputFlags, opts: Dict, natural: string): string {
  return flags.out ?? str(opts.get('output') ?? natural)
}

export async function openPrinter(flags: OutputFlags, opts: Dict, natural: string): Promise<Printer> {
  const format = formatOf(flags, opts, natural)
  const outputter = await loadOutputter(format)
  const overrides = Dict.of({
    state_output: flags.stateOutput,
    state_verbose: flags.stateVerbose,
    state_output_diff: flags.outputDiff,
  })
  const options = {
    ...readOptions(OUTPUT_OPTIONS, opts.copy().update(overrides)),
    indent: flags.outIndent,
    color: usesColor(flags, opts),
  }
  const { outFile } = flags
  if (outFile !== undefined) writeFileSync(outFile, '', { flag: flags.outFileAppend ? 'a' : 'w', mode: 0o600 })
  const write = (text: string): unknown =>
    outFile === undefined ? process.stdout.write(text) : appendFileSync(outFile, text)
  return {
    format,
    color: options.color,
    print: (data, failed) => write(outputter(data, { ...options, failed })),
    note: (color, text) => write(`${painter(options.color)(color, text)}\n`),
  }
}

function usesColor(flags: OutputFlags, opts: Dict): boolean {
  if (flags.forceColor) return true
  const allowed =
    flags.color !== false && !process.env.NO_COLOR && readAs(flag, opts.get('color') ?? true, "option 'color'")
  return allowed && flags.outFile === undefined && process.stdout.isTTY === true
}

function parseIndent(text: string): number {
  if (!/^-?\d{1,2}$/.test(text)) throw new InvalidArgumentError('Give a small whole number.')
  return Number(text)
}
