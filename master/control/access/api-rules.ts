import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Call } from '../../../shared/protocol/job.ts'
import { FAILURES } from '../../core/events/reactor-records.ts'
import { authorizeJob, screenTarget } from './authorize-job.ts'
import type { Rules } from './guard.ts'
import { bareCall } from './permissions.ts'
import type { UserView } from './view.ts'
import { visibleEvents } from './visible-events.ts'

const HIGHSTATES: readonly Call[] = ['state.apply', 'state.highstate'].flatMap((fun) => [
  bareCall(fun),
  { ...bareCall(fun), named: Dict.of({ test: true }) },
])

/** The master tries each on every event. */
const MAX_EVENT_PATTERNS = 16

const asAsked = async <Q>(question: Q): Promise<{ question: Q }> => ({ question })

/** What runners and wheel functions need. Users, tokens and backups stay with whoever is root on the master. */
export const delegatedRules: Rules = {
  ...{ submit: asAsked, follow: asAsked, progress: asAsked, cancel: asAsked, job: asAsked, jobs: asAsked },
  ...{ minions: asAsked, presence: asAsked, latestHighstates: asAsked, readMine: asAsked, explainPillar: asAsked },
  ...{ submitToMaster: asAsked, events: asAsked, fireEvent: asAsked, manifest: asAsked, health: asAsked },
  ...{ grains: asAsked, highstatesOf: asAsked, keys: asAsked, addKey: asAsked, moveKeys: asAsked },
  ...{ wholeMine: asAsked, clearCache: asAsked },
  ...{ environments: asAsked, gitSnapshot: asAsked, updateGit: asAsked, tracePillar: asAsked },
  // For `reactor.history`. Other collections hold users and tokens.
  async records(question) {
    if (question.collection === FAILURES) return { question }
    throw new BrineError('denied', "only the master's user may ask for 'records'; it cannot be done through the API")
  },
}

/** What a user of the API may ask in their own right. `look` gives a fresh view, since a stream outlasts the fleet as it was. */
export function apiRules(look: () => UserView): Rules {
  const view = look()
  const { user, permissions, grantee, fleet } = view

  const withStandings = () => view.minions((grant) => HIGHSTATES.some(grant.allows))

  async function wholeJob(jid: string) {
    const { job, minions } = await view.lookUp(jid)
    if (minions !== undefined) throw new BrineError('denied', `${user} may see only a part of job ${jid}`)
    return job
  }

  return {
    submit: (submission) => authorizeJob(submission, grantee, fleet),

    async cancel(question) {
      const job = await wholeJob(question.jid)
      if (job.user === user) return { question }
      if (!permissions.mayCall('runner', bareCall('jobs.cancel')))
        throw new BrineError('denied', `${permissions.option} does not let ${user} call jobs.cancel on another's job`)
      const granted = await view.couldRun(job)
      if ((await view.store.deliveries(job.jid)).every(({ minion }) => granted.has(minion))) return { question }
      throw new BrineError('denied', `${user} could not have run job ${job.jid}, and so may not cancel it`)
    },

    progress: (question) => wholeJob(question.jid).then(() => ({ question })),

    async follow(question) {
      const { minions } = await view.lookUp(question.jid)
      if (minions === undefined) return { question }
      return { question: { ...question, minions: (question.minions ?? [...minions]).filter((id) => minions.has(id)) } }
    },

    async job(question) {
      const { minions } = await view.lookUp(question.jid)
      return {
        question,
        narrow: async ({ job, deliveries, stop }) => ({
          job,
          // It names minions.
          stop: minions === undefined ? stop : undefined,
          deliveries: deliveries.filter(({ minion }) => minions?.has(minion) ?? true),
        }),
      }
    },

    async jobs(asked) {
      const question = permissions.readsHistory ? asked : { ...asked, user }
      return { question, narrow: (page) => view.jobs(question, page) }
    },

    async minions(question) {
      screenTarget(question, grantee, fleet)
      const [seen, standings] = await Promise.all([view.minions(), withStandings()])
      return {
        question,
        narrow: async ({ minions, unknown }) => ({
          minions: minions.filter(({ id }) => seen.has(id)),
          unknown: seen.isAll ? unknown : [],
          hiddenHighstates: minions.map(({ id }) => id).filter((id) => seen.has(id) && !standings.has(id)),
        }),
      }
    },

    async grains(question) {
      screenTarget(question, grantee, fleet)
      const seen = await view.minions((grant) => grant.allows(bareCall('grains.items')))
      return { question, narrow: async (page) => page.filter(({ id }) => seen.has(id)) }
    },

    async latestHighstates(question) {
      const seen = await withStandings()
      return { question, narrow: async (keys) => keys.filter(({ minion }) => seen.has(minion)) }
    },

    highstatesOf: async (question) => ({ question, narrow: (highstates) => view.highstates(highstates) }),

    async events(question) {
      if (question.patterns.length > MAX_EVENT_PATTERNS)
        throw new BrineError('invalid', `'tag' may be given ${MAX_EVENT_PATTERNS} times`)
      return {
        question: { ...question, unmask: false },
        narrow: async (batch) => ({ ...batch, events: await visibleEvents(batch.events, look()) }),
      }
    },
  }
}
