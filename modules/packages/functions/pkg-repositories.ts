import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { refuseDryRun, refuseKeywords } from '../../../shared/data/params/near-misses.ts'
import { required } from '../../../shared/data/params/params.ts'
import { text } from '../../../shared/data/params/types.ts'
import { defineFunction } from '../../api/function.ts'
import { packages } from '../backend.ts'
import { repositories } from '../repositories.ts'
import { REPOSITORY, UNSUPPORTED } from '../system/repository-params.ts'

const REPO = { repo: required(text, 'With apt, its whole line. With dnf or zypper, its id.') }

export const listRepos = defineFunction({
  name: 'pkg.list_repos',
  summary: 'Describe every repository: by URL with apt, and by id with dnf or zypper.',
  effect: 'reads',
  params: {},
  unsupported: ['basedir'],
  run: (_args, context) => context.use(repositories).read.list(),
})

export const getRepo = defineFunction({
  name: 'pkg.get_repo',
  summary: 'Describe a repository, or give an empty dict.',
  effect: 'reads',
  params: REPO,
  unsupported: ['basedir'],
  run: ({ repo }, context) => context.use(repositories).read.find(repo) ?? {},
})

export const modRepo = defineFunction({
  name: 'pkg.mod_repo',
  summary: 'Add or change a repository, and describe it.',
  effect: 'writes',
  params: { ...REPO, ...REPOSITORY },
  maxPositional: 1,
  unsupported: UNSUPPORTED,
  async run(args, context) {
    const { read, write } = context.use(repositories)
    refuseDryRun('pkg.mod_repo', args.settings)
    if (read.isApt) refuseKeywords({ name: 'pkg.mod_repo', params: REPOSITORY }, args.settings, 'the host has dnf')
    const ppa = args.ppa ?? (args.repo.startsWith('ppa:') ? args.repo : undefined)
    const draft = ppa === undefined ? read.draft(args.repo, args) : undefined
    if (ppa !== undefined) await write.setPpa(ppa, true)
    if (draft !== undefined) await write.configure(draft, args, args.saltenv ?? context.saltenv)
    if (read.isApt) await context.use(packages).write.refresh({ refresh: args.refresh_db ?? args.refresh ?? true })
    return new Map([[args.repo, ppa === undefined ? (draft?.after ?? read.find(args.repo) ?? {}) : {}]])
  },
})

export const delRepo = defineFunction({
  name: 'pkg.del_repo',
  summary: 'Remove a repository.',
  effect: 'writes',
  params: REPO,
  unsupported: UNSUPPORTED,
  async run({ repo }, context) {
    const { read, write } = context.use(repositories)
    const edits = read.draftRemoval(repo)
    if (edits.size === 0) throw new BrineError('not_found', `Repo ${repo} doesn't exist`)
    await write.remove(edits)
    return `Repo '${repo}' has been removed from ${[...edits.keys()].join(', ')}`
  },
})
