import { realpathSync } from 'node:fs'
import { basename } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { nonBlankLines } from '../../../shared/base/text/lines.ts'
import { fnmatch } from '../../../shared/data/python/glob.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import { longOptions } from '../../process/arguments.ts'
import { runChecked, runTool, type ToolResult } from '../../process/run-tool.ts'
import { which } from '../../process/which.ts'
import { runUntilUnlocked } from '../system/locks.ts'
import type { Selection, TransactionOptions } from '../system/manager.ts'

/** dnf waits for its locks unless told otherwise, but dnf 5 gives up on this one. */
const LOCK_IS_HELD = /Failed to obtain rpm transaction lock/

/** dnf 4 or dnf 5, with the differences between their command lines. */
export class Dnf {
  readonly #program = which('dnf') ?? which('dnf5')
  readonly isVersion5 = this.#program !== undefined && basename(realpathSync(this.#program)) === 'dnf5'

  constructor(private readonly log: Logger) {}

  /** Left to itself, dnf fetches any index that it finds old or missing, even to answer a question. */
  async ask(args: readonly string[], options: TransactionOptions = {}): Promise<ToolResult> {
    const matchesSome = await this.#repositoryMatcher()
    const tolerant = matchesSome('*') ? ['--setopt=*.skip_if_unavailable=1'] : []
    return runTool([this.#name, '--cacheonly', ...tolerant, ...this.#flags(options, matchesSome), ...args], {
      env: options.env,
    })
  }

  async act(args: readonly string[], options: TransactionOptions = {}): Promise<void> {
    const flags = this.#flags(options, await this.#repositoryMatcher())
    const argv = [this.#name, '-y', '--setopt=exit_on_lock=0', ...flags, ...args] as const
    const result = await runUntilUnlocked(argv, LOCK_IS_HELD, this.log, { env: options.env })
    if (result.status !== 0) throw failure(result)
  }

  get #name(): string {
    return this.#program ?? 'dnf'
  }

  /** dnf 5 refuses a pattern that matches no repository, where dnf 4 takes any. */
  async #repositoryMatcher(): Promise<(pattern: string) => boolean> {
    if (!this.isVersion5) return () => true
    const rows = nonBlankLines(await runChecked([this.#name, '-q', 'repolist', '--all'])).slice(1)
    return (pattern) => rows.some((row) => fnmatch(row.replace(/\s.*/, ''), pattern))
  }

  #flags(options: TransactionOptions, matchesSome: (pattern: string) => boolean): string[] {
    const { fromrepo, install_recommends: weak, setopt = [] } = options
    const disabled = fromrepo ? ['*'] : options.disablerepo?.flatMap((patterns) => patterns.match(/[^\s,]+/g) ?? [])
    return [
      ...longOptions({
        disablerepo: disabled?.filter(matchesSome),
        enablerepo: fromrepo || options.enablerepo,
        // dnf 5 makes this a setting for the pattern '*'.
        nogpgcheck: options.skip_verify && matchesSome('*'),
        setopt: [...setopt, ...(weak === undefined ? [] : [`install_weak_deps=${Number(weak)}`])],
      }),
      ...this.#excludeFlags(options),
    ]
  }

  #excludeFlags({ disableexcludes }: Selection): string[] {
    if (!disableexcludes) return []
    if (!this.isVersion5) return [`--disableexcludes=${disableexcludes}`]
    return [`--setopt=disable_excludes=${disableexcludes === 'all' ? '*' : disableexcludes}`]
  }
}

/** What rpm and the install scripts said, and which names matched nothing, go to standard output. */
export function failure({ status, stdout, stderr }: ToolResult): BrineError {
  const causes = stdout.match(/^(error|No match).*/gim) ?? []
  return new BrineError('failed', `dnf failed with status ${status}: ${[...causes, stderr.trim()].join('\n')}`)
}
