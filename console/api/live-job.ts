import { useEffect, useState } from 'preact/hooks'
import type { JobSummary, LiveEvents, OutcomeGroup, Outcomes, Progress } from '../../master/api/shapes.ts'
import { ApiError, asApiError, get, urlOf } from './client.ts'
import { readPiece } from './escapes.ts'
import { type Loaded, rest } from './polling.ts'

export interface Fold extends OutcomeGroup {
  readonly minions: readonly string[]
}

export interface LiveJob {
  readonly job: JobSummary
  readonly progress?: Progress
  /** The end of what commands have written while this page was open. */
  readonly output: Progress['output']
  readonly folds: ReadonlyMap<string, Fold>
  readonly ended: boolean
  readonly stop?: LiveEvents['end']['stop']
}

const RETRY_MS = 2000
const OUTPUT_PIECES_KEPT = 200

type Update = (change: (live: LiveJob) => LiveJob) => void

/** Follows a job to its end, across restarts of the master. */
export function useLiveJob(jid: string): Loaded<LiveJob> {
  const [loaded, setLoaded] = useState<Loaded<LiveJob>>({})
  useEffect(() => {
    const over = new AbortController()
    const path = `v1/jobs/${encodeURIComponent(jid)}`
    // Each connection tells everything from the beginning.
    const begin = (job: JobSummary) =>
      setLoaded(({ data }) => ({ data: { job, output: data?.output ?? [], folds: new Map(), ended: false } }))
    const update: Update = (change) => setLoaded(({ data }) => ({ data: data && change(data) }))

    async function follow(): Promise<void> {
      // A browser has six connections to a server for all its tabs, so one that is hidden gives up its stream.
      if (document.hidden) await rest(0, over.signal)
      while (!over.signal.aborted) {
        const broken = await listen(`${path}/live`, begin, update, over.signal)
        if (broken === undefined) return
        // An EventSource does not say why it failed, and an ordinary request does.
        const error = await get(path, over.signal).then(() => broken, asApiError)
        setLoaded(({ data }) => ({ data: error.isMasterAway ? data : undefined, error }))
        if (error.status >= 400 && error.status < 500) return
        await rest(RETRY_MS, over.signal)
      }
    }
    void follow()
    return () => over.abort()
  }, [jid])
  return loaded
}

/** Resolves when the stream is over, and to an error if the job was not. */
function listen(path: string, begin: (job: JobSummary) => void, update: Update, signal: AbortSignal) {
  const source = new EventSource(urlOf(path))
  const on = <Name extends keyof LiveEvents>(name: Name, handle: (data: LiveEvents[Name]) => void) =>
    source.addEventListener(name, ({ data }) => handle(JSON.parse(data)))
  const unfinished = new Map<string, string>()
  function plain({ minion, text: piece }: Progress['output'][number]) {
    const { text, held } = readPiece((unfinished.get(minion) ?? '') + piece)
    unfinished.set(minion, held)
    return { minion, text }
  }
  return new Promise<ApiError | undefined>((resolve) => {
    const closed = new AbortController()
    const close = (error?: ApiError) => {
      source.close()
      closed.abort()
      resolve(error)
    }
    on('job', begin)
    on('progress', (progress) => {
      const pieces = progress.output.map(plain).filter(({ text }) => text !== '')
      update((live) => ({ ...live, progress, output: live.output.concat(pieces).slice(-OUTPUT_PIECES_KEPT) }))
    })
    on('outcomes', (outcomes) => update((live) => ({ ...live, folds: withOutcomes(live.folds, outcomes) })))
    on('end', ({ stop }) => {
      update((live) => ({ ...live, ended: true, stop }))
      close()
    })
    on('problem', ({ status, error }) => close(new ApiError(status, error)))
    const lose = () => close(new ApiError(0, 'The connection to the master was lost.'))
    source.addEventListener('error', lose)
    document.addEventListener('visibilitychange', lose, { signal: closed.signal })
    signal.addEventListener('abort', () => close(), { signal: closed.signal })
  })
}

function withOutcomes(before: LiveJob['folds'], { groups, outcomes }: Outcomes): LiveJob['folds'] {
  const folds = new Map([...before].map(([group, fold]) => [group, { ...fold, minions: [...fold.minions] }]))
  for (const group of groups) folds.set(group.group, { ...group, minions: [] })
  for (const { group, minion } of outcomes) folds.get(group)?.minions.push(minion)
  return folds
}
