import { setTimeout as sleep } from 'node:timers/promises'
import { repr } from '../../shared/data/values/repr.ts'
import type { Ending } from './ending.ts'
import type { Retry } from './modifiers.ts'

/** The last attempt's ending, with the comments of the earlier ones. */
export async function retrying(
  { attempts, interval, splay, until }: Retry,
  attempt: () => Promise<Ending>,
): Promise<Ending> {
  let history = ''
  for (let count = 1; ; count++) {
    const ending = await attempt()
    if (ending.result === until || count >= attempts) return { ...ending, comment: history + ending.comment }
    history += `Attempt ${count}: Returned a result of "${repr(ending.result)}", with the following comment: "${ending.comment}"\n`
    await sleep((interval + Math.random() * splay) * 1000)
  }
}

export function describeRetry({ attempts, interval, splay, until }: Retry): string {
  return (
    `The state would be retried every ${interval} seconds (with a splay of up to ${splay} seconds) ` +
    `a maximum of ${attempts} times or until a result of ${repr(until)} is returned`
  )
}
