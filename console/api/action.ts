import { useState } from 'preact/hooks'
import { type ApiError, asApiError } from './client.ts'

export interface Action {
  readonly busy: boolean
  readonly error?: ApiError
  run(work: () => Promise<void>): Promise<void>
}

/** The state of something that a button sets off. */
export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, 'run'>>({ busy: false })
  async function run(work: () => Promise<void>): Promise<void> {
    if (state.busy) return
    setState({ busy: true })
    setState({ busy: false, error: await work().then(() => undefined, asApiError) })
  }
  return { ...state, run }
}
