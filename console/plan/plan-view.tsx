import { useEffect, useState } from 'preact/hooks'
import type { Commit, Plan, PlanGroup, PlannedState, PlanRequest, Trees } from '../../master/api/shapes.ts'
import { asApiError, postForEvent } from '../api/client.ts'
import { type Loaded, usePolled } from '../api/polling.ts'
import { Diff, Text } from '../widgets/data.tsx'
import { Field } from '../widgets/fields.tsx'
import { Commits, MinionChips } from '../widgets/names.tsx'
import { Alert, Notice, Unloaded } from '../widgets/notices.tsx'
import { Heading, useSome } from '../widgets/page.tsx'
import { go, type Route, to } from '../widgets/routes.ts'
import { Badge, Counts, Mark, Shares, type Tally, toneOf } from '../widgets/status.tsx'
import { counted, naturally } from '../widgets/words.ts'
import { NextStep } from './next-step.tsx'

const TREES_EVERY_MS = 15_000
const WORDS: Readonly<Record<PlanGroup['kind'], string>> = {
  broken: 'would not compile',
  'still broken': 'still not compiling',
  unknown: 'unknown',
  changed: 'would change',
}

export function PlanView({ query, mayRun }: { query: Route['query']; mayRun: boolean }) {
  const { from, to: branch, tgt } = query
  const [round, setRound] = useState(0)
  const request = from && branch ? { from, to: branch, ...(tgt && { tgt, tgt_type: 'compound' }) } : undefined
  const subject = JSON.stringify([from, branch, tgt])
  return (
    <>
      <Heading
        title="Plan"
        about="What a branch would do to the fleet. It is compiled on the master, and touches no host."
      />
      <PlanForm query={query} onAgain={() => setRound(round + 1)} />
      {request && <PlanResult key={subject + round} request={request} mayRun={mayRun} />}
    </>
  )
}

/** What is typed reaches the address only when it is sent, since each address makes a plan. */
function PlanForm({ query, onAgain }: { query: Route['query']; onAgain: () => void }) {
  const trees = usePolled<Trees>('v1/trees', TREES_EVERY_MS).data
  const [edits, setEdits] = useState<Route['query']>({})
  useEffect(() => setEdits({}), [query])
  const [isIncomplete, setIncomplete] = useState(false)
  const { from = trees?.base ?? '', to: branch = '', tgt = '' } = { ...query, ...edits }
  const placeholder = trees?.fromGit === false ? 'A folder on the master' : 'A branch, tag or commit'
  const edit = (name: string) => (value: string) => setEdits({ ...edits, [name]: value })
  function onSubmit(event: Event): void {
    event.preventDefault()
    const href = to.plan({ from: from.trim(), to: branch.trim(), tgt: tgt.trim() })
    setIncomplete(!from.trim() || !branch.trim())
    if (href === to.plan({ from: query.from, to: query.to, tgt: query.tgt })) onAgain()
    else if (from.trim() && branch.trim()) go(href)
  }
  return (
    <form class="panel" onSubmit={onSubmit}>
      <div class="field-row">
        <Field
          label="From"
          placeholder={placeholder}
          suggestions={trees?.branches}
          value={from}
          onInput={edit('from')}
        />
        <Field label="To" placeholder={placeholder} suggestions={trees?.branches} value={branch} onInput={edit('to')} />
        <Field label="Target" placeholder="All minions" value={tgt} onInput={edit('tgt')} />
        <button type="submit" class="primary">
          Make the plan
        </button>
      </div>
      {isIncomplete && !(from.trim() && branch.trim()) && <Alert>A plan needs both revisions.</Alert>}
    </form>
  )
}

function PlanResult({ request, mayRun }: { request: PlanRequest; mayRun: boolean }) {
  const [{ data: plan, error }, setLoaded] = useState<Loaded<Plan>>({})
  useEffect(() => {
    const over = new AbortController()
    void postForEvent<Plan>('v1/plans', request, 'plan', over.signal).then(
      (data) => setLoaded({ data }),
      (cause) => setLoaded({ error: asApiError(cause) }),
    )
    return () => over.abort()
  }, [])
  const [shown, more] = useSome(plan?.groups ?? [], 20, 50)
  if (error?.isMasterAway) return <Notice title="The plan was cut short">Make it again once the master answers.</Notice>
  if (plan === undefined) return <Unloaded error={error} />
  const sizeOf = (kind: string) =>
    plan.groups.reduce((sum, group) => sum + (group.kind === kind ? group.minions.length : 0), 0)
  const tally: Tally = [
    ...Object.entries(WORDS).map(([kind, word]) => [word, sizeOf(kind)] as const),
    ['unchanged', plan.unchanged.length],
  ]
  if (tally.every(([, count]) => count === 0)) return <Notice title="No minion matches" />
  return (
    <>
      <section class="panel progress" aria-label="Summary">
        <header>
          <h2 class="revisions">
            <Revision name={request.from} commits={plan.commits.from} /> <span class="muted">to</span>{' '}
            <Revision name={request.to} commits={plan.commits.to} />
          </h2>
          <Counts tally={tally} />
        </header>
        <Shares tally={tally} />
        <NextStep {...{ plan, request, mayRun }} />
      </section>
      {shown.map((group) => (
        <Group key={group.minions[0]} {...group} />
      ))}
      {more}
    </>
  )
}

/** One that is named by its commit is shown only as that. */
function Revision({ name, commits }: { name: string; commits: readonly Commit[] }) {
  return (
    <>
      {!commits.some(({ commit }) => commit === name) && <bdi>{name}</bdi>} <Commits commits={commits} />
    </>
  )
}

function Group({ kind, minions, headline, notes, states }: PlanGroup) {
  const [shown, more] = useSome(states, 8, 100)
  const title = `${counted(minions.length, 'minion')}: ${headline}`
  return (
    <section class={`panel fold ${toneOf(WORDS[kind])}`} aria-label={title}>
      <h2>
        <Badge word={WORDS[kind]}>{title}</Badge>
      </h2>
      <MinionChips ids={minions.toSorted(naturally)} hrefOf={to.minion} />
      {notes.length > 0 && (
        <div class="well">
          <Text text={notes.join('\n')} />
        </div>
      )}
      {shown.length > 0 && (
        <div class="states">
          {shown.map((state, index) => (
            <State key={index} {...state} />
          ))}
          {more}
        </div>
      )}
    </section>
  )
}

function State({ id, name, function: fun, sls, change, details, files }: PlannedState) {
  const [shown, more] = useSome(files, 5, 100)
  return (
    <article>
      <h3>
        <Mark tone={change === 'triggered' ? 'idle' : 'warning'} />
        <bdi>{id}</bdi>
        <code class="muted">{`${fun}, in ${sls}`}</code>
        <span class="fate">{change}</span>
      </h3>
      {name !== id && !files.some(({ path }) => path === name) && <Text text={`name: ${name}`} />}
      {details.length > 0 && <Text text={details.join('\n')} />}
      {shown.map(({ path, change, note, diff }) => (
        <div key={path} class="well">
          <code class="muted">{`${path}, ${change}${note && ` (${note})`}`}</code>
          {diff && <Diff text={diff} />}
        </div>
      ))}
      {more}
    </article>
  )
}
