import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { dataOf } from '../../master/core/event.ts'
import type { Master } from '../../scripts/fleet/fleet.ts'
import { encodeValue } from '../../shared/data/values/codec.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { repr } from '../../shared/data/values/repr.ts'

/** The regular files below a folder. */
export function filesBelow(folder: string): string[] {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile())
}

export function filesHolding(text: string, ...folders: string[]): string[] {
  return folders.flatMap(filesBelow).filter((path) => readFileSync(path).includes(text))
}

/** Listens to all events from now on. The function that it gives tells what they have held, results included. */
export async function overhear(master: Master): Promise<() => Promise<string>> {
  const heard: string[] = []
  const { client } = master
  const stream = client.stream('events', { patterns: ['*'] })
  await stream.next()
  return async () => {
    await client.ask('fireEvent', { tag: 'last', data: encodeValue(new Dict()) })
    for await (const { events } of stream) {
      for (const event of events) heard.push(`${event.tag} ${repr(dataOf(event))}`)
      if (events.some(({ tag }) => tag === 'last')) break
    }
    return heard.join('\n')
  }
}
