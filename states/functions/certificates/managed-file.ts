// What the x509 states share: a file whose contents are judged by what they mean, and made only when they are needed.
import { hostFiles } from '../../../modules/files/backend.ts'
import { fileMode } from '../../../modules/files/host/permissions.ts'
import { parsePrivateKey } from '../../../modules/x509/formats/keys.ts'
import type { MaybePromise } from '../../../shared/base/async/maybe-promise.ts'
import { BrineError, hasCode } from '../../../shared/base/errors/brine-error.ts'
import { type Args, optional, required } from '../../../shared/data/params/params.ts'
import { text } from '../../../shared/data/params/types.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { blocked, change, converged, type Plan } from '../../api/plan.ts'
import type { Host } from '../../api/state.ts'
import { OWNERSHIP_PARAMS, requireOwner } from '../files/common/ownership.ts'
import type { PathProbe } from '../files/common/path-state.ts'
import { CHECK_PARAMS } from '../files/content/check-command.ts'
import { managed } from '../files/content/managed.ts'
import { planFile, type WantedFile } from '../files/content/plan-file.ts'

const { attrs, makedirs, dir_mode, backup, create, follow_symlinks } = managed.params

export const NAME = required(text, 'The path of the file.')

/** As `file.managed` has them. */
export const FILE_PARAMS = {
  ...OWNERSHIP_PARAMS,
  mode: optional(fileMode, 'The mode of the file.'),
  attrs,
  makedirs,
  dir_mode,
  backup,
  create,
  follow_symlinks,
  ...CHECK_PARAMS,
}

export const UNSUPPORTED = managed.unsupported

type FileArgs = Args<typeof FILE_PARAMS>

export type Changes = Record<string, Plain | undefined>

export interface Verdict {
  /** Why the file must be written. It need not be if all are undefined. */
  readonly changes: Changes
  contents(host: Host): MaybePromise<Buffer>
}

interface Subject {
  /** Completes "The …". */
  readonly noun: string
  /** Whether the contents include a private key. */
  readonly holdsKey?: boolean
  /** `current` is undefined where the file is missing, or is a link that is to be replaced. */
  judge(current: Buffer | undefined): MaybePromise<Verdict>
}

export async function wantedFile(
  path: string,
  args: FileArgs,
  probe: PathProbe,
  holdsKey = false,
): Promise<WantedFile> {
  const mode = args.mode ?? when(holdsKey && wouldExposeKey(path, args, probe), 0o600)
  return {
    path,
    body: undefined,
    permissions: { ...(await requireOwner(probe, args)), mode },
    makedirs: args.makedirs,
    dirMode: args.dir_mode,
    followLinks: args.follow_symlinks,
    flags: args.attrs,
    showChanges: false,
    backup: args.backup,
    check: args,
  }
}

/** A file that has a key already keeps the mode that somebody chose for it. */
function wouldExposeKey(path: string, args: FileArgs, probe: PathProbe): boolean {
  const current = contentsAt(path, args, probe)
  if (current === undefined) return true
  const isWorldReadable = ((probe.read(hostFiles).stat(path)?.mode ?? 0) & 0o004) !== 0
  return isWorldReadable && parsePrivateKey(current, undefined) === undefined
}

function isLinkToReplace(path: string, args: FileArgs, probe: PathProbe): boolean {
  return !args.follow_symlinks && probe.read(hostFiles).readlink(path) !== undefined
}

function contentsAt(path: string, args: FileArgs, probe: PathProbe): Buffer | undefined {
  const read = probe.read(hostFiles)
  return read.isFile(path) && !isLinkToReplace(path, args, probe) ? read.bytes(path) : undefined
}

/** Undefined unless the file is missing and is to stay so. */
export function planAbsence(path: string, args: FileArgs, probe: PathProbe): Plan | undefined {
  if (args.create || probe.read(hostFiles).isFile(path)) return undefined
  return converged(`File ${path} is not present and is not set for creation`)
}

export async function planContents(path: string, args: FileArgs, probe: PathProbe, subject: Subject): Promise<Plan> {
  const { noun, holdsKey, judge } = subject
  const absence = planAbsence(path, args, probe)
  if (absence !== undefined) return absence
  const file = await wantedFile(path, args, probe, holdsKey)
  const current = contentsAt(path, args, probe)
  // With a body, a missing file is checked for what it takes to write one.
  const placement = await planFile(probe, current === undefined ? { ...file, body: Buffer.alloc(0) } : file)
  if (placement.kind === 'blocked' || placement.kind === 'refused') return placement
  const fresh = isLinkToReplace(path, args, probe) ? { replaced: path } : { created: path }

  let verdict: Verdict
  try {
    verdict = await judge(current)
  } catch (error) {
    if (hasCode(error, 'unavailable')) return blocked(error.message, current === undefined ? fresh : undefined)
    throw error
  }
  if (current !== undefined && namesIn(verdict.changes).length === 0)
    return placement.kind === 'change' ? placement : converged(`The ${noun} is in the correct state`)

  const verb = current === undefined ? 'created' : 'recreated'
  const attributes = placement.kind === 'change' ? (placement.changes as Changes) : {}
  return change({
    comment: `The ${noun} would have been ${verb}`,
    changes: current === undefined ? fresh : { ...verdict.changes, ...attributes },
    async apply(host) {
      const writing = await planFile(probe, { ...file, body: await verdict.contents(host) })
      if (writing.kind === 'change') await writing.apply(host)
      else if (writing.kind !== 'converged') throw new BrineError('failed', writing.comment)
      return { comment: `The ${noun} has been ${verb}` }
    },
  })
}

function namesIn(changes: Changes): string[] {
  return Object.keys(changes).filter((name) => changes[name] !== undefined)
}

/** Whether only these have changed, so that what is in the file can be written again in another form. */
export function isOnly(changes: Changes, ...names: string[]): boolean {
  return namesIn(changes).every((name) => names.includes(name))
}

/** The value to report for one difference, if there is that difference. */
export function when<T>(differs: boolean, report: T): T | undefined {
  return differs ? report : undefined
}
