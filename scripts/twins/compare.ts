import { structuredPatch } from 'diff'
import type { Case } from './cases.ts'
import type { ChangedFiles, FileFacts } from './changed-files.ts'
import type { Outcome, Run } from './twin.ts'

type Result = Run[string] | undefined
type Expectations = Pick<Case, 'services' | 'varies' | 'excused'>

/** Every way in which Brine's system is not what Salt's is, or what the case asks for. In diffs, `-` is Salt. */
export function differences(salt: Outcome, brine: Outcome, { services, varies, excused }: Expectations): string[] {
  const compared = ({ files }: Outcome): ChangedFiles =>
    Object.fromEntries(Object.entries(files).filter(([path]) => !excused.includes(path)))
  return [
    ...failedOnlyInDryRun(brine),
    ...union(salt.first, brine.first).flatMap((key) => resultDifference('first', key, salt, brine)),
    ...union(salt.second, brine.second)
      .filter((key) => !(verdict(brine.second[key]) === 'unchanged' && verdict(salt.second[key]) === 'changed'))
      .flatMap((key) => resultDifference('second', key, salt, brine)),
    ...[...new Set([...services, ...salt.services])]
      .filter((name) => !brine.services.includes(name))
      .map((name) => `service ${name} does not run after Brine`),
    ...brine.services
      .filter((name) => !salt.services.includes(name))
      .map((name) => `service ${name} runs only after Brine`),
    ...checkDifference(salt.check, brine.check),
    ...fileDifferences(
      compared(salt),
      compared(brine),
      varies.map((pattern) => new RegExp(`^(?:${pattern})$`)),
    ),
  ]
}

export function verdict(state: Result): 'missing' | 'failed' | 'changed' | 'unchanged' {
  if (state === undefined) return 'missing'
  if (state.result === false) return 'failed'
  return Object.keys(state.changes ?? {}).length > 0 ? 'changed' : 'unchanged'
}

export function label(key: string): string {
  const [module, id, name, fn] = key.split('_|-')
  return `${module}.${fn} ${id}${name === id ? '' : ` (${name?.split('\n')[0]})`}`
}

function failedOnlyInDryRun(brine: Outcome): string[] {
  return Object.entries(brine.dryRun)
    .filter(([key, { result }]) => result === false && brine.first[key]?.result)
    .map(([key, { comment }]) => `dry run: ${label(key)} fails, though the real run succeeds: ${comment}`)
}

function resultDifference(run: 'first' | 'second', key: string, salt: Outcome, brine: Outcome): string[] {
  const [theirs, ours] = [salt[run][key], brine[run][key]]
  if (verdict(theirs) === verdict(ours) && verdict(ours) !== 'failed') return []
  const told = (state: Result): string => `${verdict(state)}: ${state?.comment ?? ''}`
  return [`${run} run: ${label(key)}\nSalt  ${told(theirs)}\nBrine ${told(ours)}`]
}

function checkDifference(salt: Outcome['check'], brine: Outcome['check']): string[] {
  if (brine.status !== 0) return [`the check fails after Brine (status ${brine.status}):\n${brine.output}`]
  return salt.output === brine.output ? [] : [`the check's output differs\n${diff(salt.output, brine.output)}`]
}

function fileDifferences(salt: ChangedFiles, brine: ChangedFiles, varying: RegExp[]): string[] {
  return union(salt, brine).flatMap((path) => {
    const [theirs, ours] = [salt[path], brine[path]]
    if (statusOf(theirs) !== statusOf(ours)) return [`${path}: Salt ${statusOf(theirs)}, Brine ${statusOf(ours)}`]
    if (!theirs || !ours || theirs.contents === ours.contents) return []
    return varying.some((pattern) => pattern.test(path)) ? [] : [`${path}\n${diff(theirs.contents, ours.contents)}`]
  })
}

function statusOf(file: FileFacts | null | undefined): string {
  return file === null ? 'removed' : (file?.status ?? 'untouched')
}

function diff(salt: string, brine: string): string {
  return structuredPatch('', '', salt, brine, '', '', { context: 1 })
    .hunks.flatMap(({ lines }) => lines)
    .join('\n')
}

function union(one: object, other: object): string[] {
  return [...new Set([...Object.keys(one), ...Object.keys(other)])]
}
