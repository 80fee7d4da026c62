import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { bind } from '../../../shared/data/params/bind.ts'
import { optional, required } from '../../../shared/data/params/params.ts'
import { nonEmptyText, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { GitPins } from '../../../shared/system/files/git-pins.ts'
import { allPillarMounts, commitsOf, stateMounts } from '../../../shared/system/git/environments.ts'
import { currentGit } from '../../automation/git-snapshot.ts'
import type { RunnerCaller } from '../../automation/runner.ts'
import { bareCall } from '../../control/access/permissions.ts'
import { readObject } from '../http/bodies.ts'
import { router } from '../http/exchange.ts'
import { namedFrame, type Streams } from '../http/streams.ts'
import type { Clients } from '../salt/clients.ts'
import type { Commit, Trees } from '../shapes.ts'

const MAX_ENVIRONMENTS = 20

const PLAN_PARAMS = {
  from: required(nonEmptyText, 'A branch, tag or commit, or the path of a folder.'),
  to: required(nonEmptyText, 'The same, for the revision under review.'),
  tgt: optional(text, 'The minions.'),
  tgt_type: optional(text, 'The kind of target.'),
}

export function planRoutes(own: RunnerCaller, clients: Clients, streams: Streams) {
  return router()
    .post('/v1/plans', async (c) => {
      const { session } = c.var
      clients.require('runner')
      const named = Dict.of(bind({ name: c.req.path, params: PLAN_PARAMS }, [], await readObject(c)))
      const call = { ...bareCall('state.plan'), named, kind: 'runner' } as const
      clients.masterCalls.authorize(call, session)
      // A plan may take minutes, and a proxy would not wait that long for a silent answer.
      return streams.open(c, async (send) => {
        await send(namedFrame('begun', {}))
        const { planOf } = await import('../views/plans.ts')
        const { entry } = await clients.masterCalls.answer(call, session)
        if (!(entry instanceof Dict)) throw new BrineError('failed', 'state.plan gave no plan')
        await send(namedFrame('plan', planOf(entry)))
      })
    })

    .get('/v1/trees', async (c) => {
      const { permissions } = c.var.session
      const mayPlan = permissions.mayCall('runner', bareCall('state.plan'))
      if (
        !mayPlan &&
        !permissions.observes &&
        !permissions.grants.some(({ allows }) => allows(bareCall('state.apply')))
      )
        throw new BrineError('denied', "the served commits take 'state.plan', 'state.apply' or '@observe'")
      const environments = [...new Set(c.req.queries('env') ?? ['base'])]
      if (environments.length > MAX_ENVIRONMENTS)
        throw new BrineError('invalid', `'env' may be given ${MAX_ENVIRONMENTS} times`)
      const git = await currentGit(own)
      if (git === undefined) return c.json({ fromGit: false, commits: [], branches: [] } satisfies Trees)
      return c.json({
        fromGit: true,
        base: git.layout.gitfs[0]?.base,
        commits: (await Promise.all(environments.map((name) => servedCommits(git, name)))).flat(),
        branches: mayPlan ? branchesOf(git) : [],
      } satisfies Trees)
    })
}

async function servedCommits(git: GitPins, environment: string): Promise<Commit[]> {
  return [
    ...commitsOf('states', environment, await stateMounts(git, environment)),
    ...commitsOf('pillar', environment, await allPillarMounts(git, environment, environment)),
  ]
}

function branchesOf({ snapshot }: GitPins): string[] {
  const refs = Object.values(snapshot.mirrors).flatMap((each) => (typeof each === 'string' ? [] : Object.keys(each)))
  return [...new Set(refs.flatMap((ref) => /^branch\/(.*)/s.exec(ref)?.[1] ?? []))].sort()
}
