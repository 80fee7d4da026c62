import { open, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import { temporaryNameBeside } from '../../shared/system/files/private-files.ts'
import { splitWords } from '../../shared/system/process/split-words.ts'
import type { Context } from '../api/context.ts'
import { readSource, renderSource } from '../files/sources/unverified.ts'
import { findIdentity } from '../process/identity.ts'
import { type CommandOptions, type Finished, requireFolder, runCommand, shellOf } from './run-command.ts'

export interface Script {
  readonly source: string
  readonly args?: string | string[]
  /** For the script's template. */
  readonly variables: Dict
}

/** Fetches a script and runs it; undefined if there is no such script. */
export async function runScript(
  script: Script,
  options: CommandOptions,
  context: Context,
): Promise<Finished | undefined> {
  const { source, args = [], variables } = script
  const { template, saltenv = context.saltenv } = options
  const contents = template
    ? await renderSource(context, source, saltenv, template, variables)
    : await readSource(context, source, saltenv)
  if (contents === undefined) return undefined
  const code = withoutMark(Buffer.from(contents))
  const head = code.toString('latin1', 0, 256)
  if (/^#![^\n]*\r\n/.test(head))
    throw new BrineError('invalid', 'the script has Windows line endings (CRLF), so its #! line names no program')
  const interpreter = head.startsWith('#!') || head.startsWith('\x7fELF') ? [] : [shellOf(options)]
  return runCode({ interpreter, code, args: typeof args === 'string' ? splitWords(args) : args }, options, context)
}

/** A byte-order mark would hide the `#!` line, and a script in any language would then go to the shell. */
function withoutMark(script: Buffer): Buffer {
  return script.toString('utf8', 0, 3) === '\ufeff' ? script.subarray(3) : script
}

interface Code {
  readonly interpreter: readonly string[]
  readonly code: Uint8Array | string
  readonly args: readonly string[]
}

/** Runs code from a file that only its user can read. That goes in `cwd` if given, since /tmp may forbid execution. */
export async function runCode(
  { interpreter, code, args }: Code,
  options: CommandOptions,
  context: Context,
): Promise<Finished> {
  if (options.cwd) requireFolder(options.cwd)
  const identity = await findIdentity(options.runas, options.group)
  const path = temporaryNameBeside(join(options.cwd || tmpdir(), 'script'))
  const file = await open(path, 'wx', 0o500)
  let removesItself = false
  try {
    try {
      await file.writeFile(code)
      if (identity !== undefined) await file.chown(identity.uid, identity.gid)
    } finally {
      await file.close()
    }
    const cleaner = options.bg ? ['/bin/sh', '-c', '"$@"; rm -f -- "$0"', path] : []
    const words = [...cleaner, ...interpreter, path, ...args]
    const finished = await runCommand(words, { ...options, template: undefined }, context)
    removesItself = options.bg
    return finished
  } finally {
    if (!removesItself) await rm(path, { force: true })
  }
}
