import type { JobNode, JobSummary, JobTree } from '../../master/api/shapes.ts'
import { callOf } from '../api/command.ts'
import { usePolled } from '../api/polling.ts'
import { Commits } from '../widgets/names.tsx'
import { Notice, Unloaded } from '../widgets/notices.tsx'
import { Panel } from '../widgets/page.tsx'
import { to } from '../widgets/routes.ts'
import { JobCounts } from './job-facts.tsx'

const OPEN_EVERY_MS = 1500
const ENDED_EVERY_MS = 15_000

/** The jobs that an orchestration has sent, or the health checks of a rollout. */
export function Children({ job, ended }: { job: JobSummary; ended: boolean }) {
  const { data, error } = usePolled<JobTree>(`v1/jobs/${job.jid}/children`, ended ? ENDED_EVERY_MS : OPEN_EVERY_MS)
  const isOrchestration = /^runner\.state\.(orch|sls)/.test(job.fun)
  if (!isOrchestration && !data?.children.length) return null
  return (
    <Panel title={job.rollout ? 'Health checks' : 'Jobs that it sent'}>
      {data === undefined && <Unloaded error={error} />}
      {data?.children.length === 0 && <Notice title={ended ? 'None that you may see' : 'None yet'} />}
      {data && <JobBranches nodes={data.children} />}
      {data?.isWhole === false && <p class="hint">Only the newest 500 are shown.</p>}
    </Panel>
  )
}

export function JobBranches({ nodes }: { nodes: readonly JobNode[] }) {
  if (nodes.length === 0) return null
  return (
    <ul class="tree">
      {nodes.map(({ job, children }) => (
        <li key={job.jid}>
          <div>
            <a class="clipped" href={to.job(job.jid)}>
              <code>{callOf(job)}</code>
            </a>
            <span class="clipped muted">
              on {job.targetType === 'master' ? 'the master' : <code>{job.target}</code>}
            </span>
            <Commits commits={job.commits} />
            <JobCounts job={job} />
          </div>
          <JobBranches nodes={children} />
        </li>
      ))}
    </ul>
  )
}
