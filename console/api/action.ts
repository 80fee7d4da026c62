import { useEffect, useState } from 'preact/hooks'
import { type ApiError, asApiError, awaySince } from './client.ts'

export interface Action {
  readonly busy: boolean
  readonly error?: ApiError
  /** The master did not answer, and is back by now. The work may or may not have been done. */
  readonly wasCutOff?: boolean
  run(work: () => Promise<void>): Promise<void>
}

/** The state of something that a button sets off. An error is about `subject`, and goes when that changes. */
export function useAction(subject?: string): Action {
  const [state, setState] = useState<Omit<Action, 'run'> & { subject?: string }>({ busy: false })
  useEffect(
    () =>
      awaySince.listen((since) => {
        if (since === undefined) setState((old) => (old.error?.isMasterAway ? { busy: false, wasCutOff: true } : old))
      }),
    [],
  )
  async function run(work: () => Promise<void>): Promise<void> {
    if (state.busy) return
    setState({ busy: true })
    setState({ busy: false, subject, error: await work().then(() => undefined, asApiError) })
  }
  return { ...state, error: state.subject === subject ? state.error : undefined, run }
}
