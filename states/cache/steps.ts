import { isBuiltIn } from '../../modules/api/catalog.ts'
import type { Context } from '../../modules/api/context.ts'
import type { ExecutionFunction } from '../../modules/api/function.ts'
import type { MaybePromise } from '../../shared/base/async/maybe-promise.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'
import type { FileSource } from '../../shared/system/files/file-source.ts'
import type { Severity } from '../../shared/system/log/logger.ts'
import { followSecret } from '../../shared/templates/render/filters/follow-secrets.ts'
import type { RenderScope } from '../../shared/templates/scope.ts'
import { type Fingerprints, shortened } from './fingerprints.ts'
import { restore, Snapshot } from './snapshot.ts'
import { type Question, versionIn } from './watched-files.ts'

/** As in Salt, the `pillar` variable of an SLS file is apart from the pillar that functions read. */
export type ValuesName = 'grains' | 'opts' | 'pillar' | 'slsPillar'
/** A pillar file imports from its own tree, while `salt://` means the state tree. */
export type TreeName = 'files' | 'imports'

/** One thing that a render asked, with the answer, or that it did. Arguments and `filtered` are snapshots. */
export type Step =
  | readonly ['value', ValuesName, key: string | null, fingerprint: string]
  | readonly ['file', TreeName, Question, version: string]
  | readonly ['has', name: string, answer: boolean]
  | readonly ['builtIn', name: string]
  | readonly ['call', name: string, args: string, answer: string]
  | readonly ['log', Severity, message: string]
  | readonly ['filtered', givenAndMade: string]

/** All that one render can reach. */
export interface Surroundings {
  readonly scope: RenderScope
  readonly context: Context
  readonly values: Readonly<Record<ValuesName, Dict>>
  readonly trees: Readonly<Record<TreeName, FileSource>>
  readonly fingerprints: Fingerprints
}

/** What a replay had done when it met a difference. The render that takes over must not do any of it a second time. */
export interface Done {
  readonly calls: { readonly name: string; readonly args: string; readonly answer: Promise<Value> }[]
  messages: number
}

/** These may change the host, but never grains, pillar or code, so a render that takes over finds all that as it was. */
const COMMANDS = ['cmd.run', 'cmd.shell', 'cmd.run_stdout', 'cmd.run_stderr', 'cmd.run_all', 'cmd.retcode']

/** Whether a replay may make this call of a function that is not pure. */
export function isReplayable({ name, effect }: ExecutionFunction, named: Dict): boolean {
  return (effect === 'reads' || COMMANDS.includes(name)) && !named.has('template')
}

/**
 * Takes a render's steps again, in their order, and stops at the first answer that differs. Up to there a fresh render
 * would have done just the same, so nothing happens that it would not have caused.
 */
export async function replay(steps: readonly Step[], around: Surroundings, done: Done): Promise<boolean> {
  for (const step of steps) {
    const agrees = take(step, around, done)
    // A fault is the fresh render's to report, with its place.
    if (!(typeof agrees === 'boolean' ? agrees : await agrees.catch(() => false))) return false
  }
  return true
}

function take(step: Step, around: Surroundings, done: Done): MaybePromise<boolean> {
  const { scope, context, values, trees, fingerprints } = around
  switch (step[0]) {
    case 'value':
      return fingerprints.of(step[1], values[step[1]], step[2]) === step[3]
    case 'file':
      return versionIn(trees[step[1]], step[2]).then((version) => version === step[3])
    case 'has':
      return Promise.resolve(scope.functions.has(step[1])).then((answer) => answer === step[2])
    case 'builtIn':
      return Promise.resolve(context.environment.functions.findOwn(step[1])).then(isBuiltIn)
    case 'call': {
      const [, name, args, before] = step
      const answer = callWith(scope, name, args)
      done.calls.push({ name, args, answer })
      return answer.then((value) => shortened(new Snapshot(value).text) === before)
    }
    case 'log':
      scope.log[step[1]](step[2])
      done.messages++
      return true
    case 'filtered':
      if (scope.secrets?.isEmpty === false) followSecret(scope, ...(restore(step[1]) as [string, string | Uint8Array]))
      return true
  }
}

async function callWith({ functions }: RenderScope, name: string, args: string): Promise<Value> {
  return functions.call(name, ...(restore(args) as [Value[], Dict]))
}
