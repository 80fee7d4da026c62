import { Cell } from '../api/cell.ts'
import { type Query, queryString } from '../api/client.ts'

/** Each view has an address in the URL's fragment, so the server needs to know none of them. */
export interface Route {
  readonly path: readonly string[]
  readonly query: Readonly<Record<string, string | undefined>>
  /** What belongs to this entry of the history, but not in an address: a job's arguments may hold a secret. */
  readonly typed?: Typed
}

export interface Typed {
  readonly words: string
  readonly batch: string
}

/** A list target travels in a URL when it is previewed, and servers refuse long ones. */
const MAX_LIST_ADDRESS = 6000

function address(path: readonly string[], query: Query = {}): string {
  return `#/${path.map(encodeURIComponent).join('/')}${queryString(query)}`
}

export const to = {
  fleet: () => address([]),
  minion: (id: string) => address(['minions', id]),
  keys: (query?: Query) => address(['keys'], query),
  run: (query?: Query) => address(['run'], query),
  /** The form for a job on exactly these minions, or undefined if there are too many to name. */
  runOn(ids: readonly string[], fun?: string): string | undefined {
    const href = address(['run'], { tgt: ids.join(','), type: 'list', fun })
    return href.length <= MAX_LIST_ADDRESS ? href : undefined
  },
  jobs: (query?: Query) => address(['jobs'], query),
  job: (jid: string) => address(['jobs', jid]),
  report: (jid: string, minion: string) => address(['jobs', jid, minion]),
  health: () => address(['health']),
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part)
  } catch {
    return part
  }
}

function readRoute(): Route {
  const [path = '', ...query] = location.hash.slice(1).split('?')
  return {
    path: path.split('/').filter(Boolean).map(decode),
    query: Object.fromEntries(new URLSearchParams(query.join('?'))),
    typed: history.state?.typed,
  }
}

export const route = new Cell(readRoute())

addEventListener('popstate', () => {
  // An entry with no state is new. For the others, the browser puts the page back where it was.
  if (history.state === null) scrollTo(0, 0)
  history.replaceState({ ...history.state }, '')
  route.set(readRoute())
})
history.replaceState({ ...history.state }, '')

export function go(href: string, typed?: Typed): void {
  history.pushState({ typed }, '', href)
  scrollTo(0, 0)
  route.set(readRoute())
}

/** Changes the present entry of the history, so that the back button leaves the view instead of undoing keystrokes. */
export function amend(changes: Route['query'], typed = route.value.typed): void {
  const { path, query } = route.value
  route.set({ path, query: { ...query, ...changes }, typed })
  try {
    history.replaceState({ typed }, '', address(path, route.value.query))
  } catch {
    // Browsers limit how often this may be done, and a held key gets there. The next change catches up.
  }
}
