import { existsSync, realpathSync, statSync } from 'node:fs'
import { basename, join, resolve } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { GitLayout, GitPins } from '../../../shared/system/files/git-pins.ts'
import { isWithin } from '../../../shared/system/files/paths.ts'
import { fixedFoldersOf, type Pins, pinRoots } from '../../../shared/system/files/pins.ts'
import { realFolders } from '../../../shared/system/files/tree.ts'
import { walkTree } from '../../../shared/system/files/walk.ts'
import { stateMounts } from '../../../shared/system/git/environments.ts'
import { lookUp } from '../../../shared/system/git/git-tree.ts'
import type { MasterConfig } from '../../core/config.ts'
import type { Environments, Trees } from './compile/revision.ts'

type Roots = Trees['file_roots']

const STATE_FOLDERS = ['salt', 'states']
const PILLAR_FOLDERS = ['pillar']

/** `label` is a state tree, or a folder that holds one and perhaps a pillar tree, as a checkout does. */
export async function inFolder(
  deployed: Trees,
  { saltenv, pillarenv }: Environments,
  config: MasterConfig,
): Promise<Trees> {
  const folder = resolve(deployed.label)
  if (!isFolder(folder))
    throw new BrineError(
      'not_found',
      `${deployed.side}=${deployed.label} is not a folder${deployed.pins.git ? '' : ', and the trees do not come from git'}`,
    )
  const [stateRoots = [], pillarRoots = []] = [deployed.file_roots.get(saltenv), deployed.pillar_roots.get(pillarenv)]
  const top = basename(String(config.opts.get('state_top')))
  const states = existsSync(join(folder, top))
    ? new Map([[stateRoots[0] ?? folder, folder]])
    : replacements(folder, stateRoots, STATE_FOLDERS)
  if (states.size === 0)
    throw new BrineError('not_found', `${folder} has no top file, and no folder 'salt' or 'states'`)
  const pillar = replacements(folder, pillarRoots, PILLAR_FOLDERS)

  const permitted = [folder, ...config.options.fileserver_symlink_roots]
  refuseLinksOut([...states.values()], [...permitted, ...fixedFoldersOf(deployed.pins, 'file_roots')])
  refuseLinksOut([...pillar.values()], [...permitted, ...fixedFoldersOf(deployed.pins, 'pillar_roots')])

  const file_roots = withReplaced(deployed.file_roots, saltenv, states)
  const pillar_roots = withReplaced(deployed.pillar_roots, pillarenv, pillar)
  const pins = await pinRoots({ file_roots, pillar_roots })
  const { git } = deployed.pins
  const isPillarInRoots = pillarRoots.some((root) => existsSync(join(root, top)))
  const layout = git && (await remainingRemotes(git, { saltenv, top, hasPillar: pillar.size > 0, isPillarInRoots }))
  const renamed = asConfigured(pins, new Map([...states, ...pillar]))
  return { ...deployed, file_roots, pillar_roots, pins: { ...renamed, git: git && layout && { ...git, layout } } }
}

/**
 * A checkout takes the place of the repository that has the top file, and others, such as formulas, stay. Its pillar
 * replaces that repository's, or else that of `pillar_roots`, or else that of all remotes.
 */
async function remainingRemotes(
  git: GitPins,
  checkout: { saltenv: string; top: string; hasPillar: boolean; isPillarInRoots: boolean },
): Promise<GitLayout> {
  const { layout } = git
  let own: string | undefined
  for (const mount of await stateMounts(git, checkout.saltenv))
    if (own === undefined && (await lookUp([mount], checkout.top)) !== undefined) own = mount.mirror
  const gitfs = layout.gitfs.map((remote) =>
    remote.mirror === own ? { ...remote, blacklist: [...remote.blacklist, checkout.saltenv] } : remote,
  )
  const entries = Object.entries(layout.pillar)
  const keepsOthers = checkout.isPillarInRoots || entries.some(([, all]) => all.some(({ mirror }) => mirror === own))
  const others = entries.map(([position, all]) => [position, all.filter(({ mirror }) => keepsOthers && mirror !== own)])
  return {
    ...layout,
    gitfs,
    isBeforeRoots: layout.isBeforeRoots && own === undefined,
    pillar: checkout.hasPillar ? Object.fromEntries(others) : layout.pillar,
  }
}

/** For each configured root, the folder of that name within `folder`. With none, the first of `usual` is for the first root. */
function replacements(folder: string, roots: readonly string[], usual: readonly string[]): Map<string, string> {
  const namesakes = roots
    .map((root) => [root, join(folder, basename(root))] as const)
    .filter(([, own]) => isFolder(own))
  if (namesakes.length > 0) return new Map(namesakes)
  const found = usual.map((name) => join(folder, name)).find(isFolder)
  return new Map(found === undefined ? [] : [[roots[0] ?? found, found]])
}

function withReplaced(roots: Roots, environment: string, replaced: ReadonlyMap<string, string>): Roots {
  if (replaced.size === 0) return roots
  const configured = roots.get(environment) ?? []
  const folders =
    configured.length === 0 ? [...replaced.values()] : configured.map((root) => replaced.get(root) ?? root)
  return new Map(roots).set(environment, folders)
}

/** A folder is pinned under the name of the root that it replaces, so that a render holds wherever its files are the same. */
function asConfigured(pins: Pins, replaced: ReadonlyMap<string, string>): Pins {
  const configured = new Map(Array.from(replaced, ([root, folder]) => [folder, resolve(root)]))
  const roots = pins.roots.map((root) => ({
    ...root,
    matches: root.matches.map((match) => ({ ...match, path: configured.get(match.path) ?? match.path })),
  }))
  return { ...pins, roots }
}

/** Through a link, a branch could have any file of the master shown as a diff. */
function refuseLinksOut(folders: readonly string[], permitted: readonly string[]): void {
  const real = realFolders(permitted)
  const check = (path: string, realPath: string): true => {
    if (real.some((root) => isWithin(realPath, root))) return true
    throw new BrineError('denied', `${path} is a link that leads out of the tree. See fileserver_symlink_roots`)
  }
  for (const folder of folders) {
    check(folder, realpathSync(folder))
    walkTree([realpathSync(folder)], { admits: (path, realPath) => check(join(folder, path), realPath) })
  }
}

function isFolder(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false
}
