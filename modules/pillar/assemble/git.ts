import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { Commit, GitPins } from '../../../shared/system/files/git-pins.ts'
import type { Pins } from '../../../shared/system/files/pins.ts'
import { allPillarMounts, commitsOf, pillarMounts } from '../../../shared/system/git/environments.ts'
import type { Subject } from '../settings.ts'
import { type Compilation, pillarError } from './parts.ts'

/** As in Salt, each remote of a `git` entry is a pillar tree with its own top file. One with a mountpoint is only included. */
export async function gitCompilations(compilation: Compilation, position: number): Promise<Compilation[]> {
  const { settings, subject, pins } = compilation
  const asked = askedBy(subject)
  const mounts = await asPillar(pins, (git) => pillarMounts(git, position, asked, subject.pillarenv))
  return mounts
    .filter(({ mountpoint }) => mountpoint === '')
    .map(({ environment, index }) => {
      const git = { position, remote: index, asked }
      return {
        ...compilation,
        gitEnvironment: environment,
        settings: { ...settings, pillar_roots: new Map([[environment, []]]) },
        subject: { ...subject, saltenv: environment },
        open: (spec, pillar) => compilation.open(spec.kind === 'external' ? spec : { ...spec, git }, pillar),
      }
    })
}

/** Those of all the git remotes that count for this pillar. */
export async function pillarCommits(pins: Pins, subject: Subject): Promise<Commit[]> {
  if (pins.git === undefined) return []
  const mounts = await asPillar(pins, (git) => allPillarMounts(git, askedBy(subject), subject.pillarenv))
  return mounts.flatMap((mount) => commitsOf('pillar', mount.environment, [mount]))
}

function askedBy({ pillarenv, saltenv }: Subject): string {
  return pillarenv ?? saltenv ?? 'base'
}

async function asPillar<T>({ git }: Pins, read: (git: GitPins) => Promise<T>): Promise<T> {
  if (git === undefined) throw pillarError({ code: 'unsupported', reason: 'the git pillar cannot be read here' })
  return read(git).catch((error: unknown) => {
    throw error instanceof BrineError ? pillarError({ code: error.code, reason: error.message }) : error
  })
}
