import { existsSync } from 'node:fs'
import type { Context } from '../../modules/api/context.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { isBlank } from '../../shared/data/params/blanks.ts'
import { traverse } from '../../shared/data/traverse.ts'
import { isTruthy } from '../../shared/data/values/compare.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { asItems, typeName, type Value } from '../../shared/data/values/value.ts'
import { fillEach } from '../api/slots.ts'
import { COMMAND_OPTIONS } from '../compile/keywords.ts'
import type { Chunk } from '../compile/lower.ts'
import { describeProblem } from '../compile/problems.ts'
import { type Ending, unchanged } from './ending.ts'
import type { Modifiers } from './modifiers.ts'

/** `onlyif`, `unless`, `creates` and `check_cmd` of one state. */
export class Conditions {
  constructor(
    private readonly chunk: Chunk,
    private readonly modifiers: Modifiers,
    private readonly context: Context,
    private readonly warn: (message: string) => void,
  ) {}

  /** The state's ending if a condition keeps it from running. */
  async skip(): Promise<Ending | undefined> {
    const { creates } = this.modifiers
    const comments: string[] = []
    let skips = false
    for (const kind of ['onlyif', 'unless'] as const) {
      const conditions = this.modifiers[kind]?.filter(isCondition) ?? []
      if (conditions.length === 0) continue
      const holds = await this.#allHold(kind, conditions)
      comments.push(`${kind} condition is ${holds}`)
      skips ||= holds === (kind === 'unless')
    }
    if (creates !== undefined) {
      const exist = [creates].flat().every((path) => existsSync(path))
      const found = typeof creates === 'string' ? `${creates} exists` : 'All files in creates exist'
      comments.push(exist ? found : 'Creates files not found')
      skips ||= exist
    }
    return skips ? unchanged(true, comments.join('\n'), 'condition') : undefined
  }

  /** Lets `check_cmd` overrule how the state ended. */
  async check(ending: Ending): Promise<Ending> {
    const { check_cmd: commands = [] } = this.modifiers
    if (commands.length === 0 || ending.result === null) return ending
    for (const command of commands)
      if (!(await this.#succeeds(command, new Dict())))
        return { ...ending, result: false, comment: 'check_cmd determined the state failed' }
    return { ...ending, result: true, comment: 'check_cmd determined the state succeeded' }
  }

  async #allHold(kind: 'onlyif' | 'unless', conditions: readonly Value[]): Promise<boolean> {
    for (const condition of conditions) if (!(await this.#holds(kind, condition))) return false
    return true
  }

  async #holds(kind: 'onlyif' | 'unless', condition: Value): Promise<boolean> {
    if (typeof condition === 'boolean') return condition
    if (condition instanceof Dict && condition.has('fun')) return this.#functionHolds(condition)
    if (typeof condition !== 'string') {
      const problem = { reason: conditionComplaint(kind, condition), location: this.chunk.locate(kind) }
      throw new BrineError('invalid', describeProblem(problem))
    }
    try {
      return await this.#succeeds(condition, this.#commandOptions())
    } catch (error) {
      // As in Salt, a command that cannot start (its folder or user may not exist yet) keeps the state from running.
      if (!(error instanceof BrineError) || error.code === 'unsupported') throw error
      this.warn(`The command of '${kind}' could not be run: ${error.message}`)
      return kind === 'unless'
    }
  }

  async #functionHolds(condition: Dict): Promise<boolean> {
    const named = await fillEach(condition, this.context)
    const [fun = null, args, path] = ['fun', 'args', 'get_return'].map((key) => named.take(key))
    const context = this.context.derive()
    const returned = await context.invoke(str(fun), asItems(args ?? []), named)
    return context.retcode === 0 && isTruthy(path ? traverse(returned, str(path)) : returned)
  }

  async #succeeds(command: string, options: Dict): Promise<boolean> {
    return (await this.context.call('cmd.retcode', [command], options.set('python_shell', true))) === 0
  }

  #commandOptions(): Dict {
    const options = new Dict()
    for (const key of COMMAND_OPTIONS) {
      const value = this.chunk.low.get(key)
      // A user's `shell` is their login shell, often one that refuses to run anything.
      const excluded =
        this.modifiers.cmd_opts_exclude.includes(key) || (key === 'shell' && this.chunk.module === 'user')
      if (value !== undefined && !isBlank(value) && !excluded) options.set(key, value)
    }
    return options
  }
}

/** A template that has no condition to give leaves None, or an empty dict or list. */
export function isCondition(value: Value): boolean {
  return typeof value === 'boolean' || typeof value === 'string' || (value !== null && !isBlank(value))
}

export function conditionComplaint(kind: string, condition: Value): string {
  return `'${kind}' takes commands, booleans, and dicts with a 'fun' (got ${typeName(condition)})`
}
