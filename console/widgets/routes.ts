import { Cell } from '../api/cell.ts'
import { type Query, queryString } from '../api/client.ts'

/** Each view has an address in the URL's fragment, so the server needs to know none of them. */
export interface Route {
  readonly path: readonly string[]
  readonly query: Readonly<Record<string, string | undefined>>
  /** A job's arguments. They may hold a secret, so they are neither in the address nor in the browser's history. */
  readonly typed?: string
}

/** All that the browser keeps with an entry of its history. */
interface Entry {
  readonly id: number
  readonly user?: string
}

function address(path: readonly string[], query: Query = {}): string {
  return `#/${path.map(encodeURIComponent).join('/')}${queryString(query)}`
}

const typedByEntry = new Map<number, string | undefined>()
/** By section, the filters that its list was last seen with. */
const lastQueries = new Map<string | undefined, Query>()

export const to = {
  fleet: (query?: Query) => address([], query),
  minion: (id: string) => address(['minions', id]),
  keys: (query?: Query) => address(['keys'], query),
  run: (query?: Query) => address(['run'], query),
  /** The form for a job on exactly these minions. */
  runOn: (ids: readonly string[], query?: Query) => address(['run'], { ...query, tgt: ids.join(','), type: 'list' }),
  jobs: (query?: Query) => address(['jobs'], query),
  job: (jid: string) => address(['jobs', jid]),
  report: (jid: string, minion: string, query?: Query) => address(['jobs', jid, minion], query),
  plan: (query?: Query) => address(['plan'], query),
  drift: () => address(['drift']),
  reactor: () => address(['reactor']),
  health: () => address(['health']),
}

/** For breadcrumbs: a list as it was left. */
export const backTo = {
  fleet: () => to.fleet(lastQueries.get(undefined)),
  jobs: () => to.jobs(lastQueries.get('jobs')),
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part)
  } catch {
    return part
  }
}

export const route = new Cell<Route>({ path: [], query: {} })
/** Whose history it is. */
export const routeOwner = new Cell<string | undefined>(undefined)

route.listen(({ path, query }) => {
  if (path.length <= 1) lastQueries.set(path[0], query)
})

/** Shows the present entry of the history. One that another user left leads to the fleet instead. */
function arrive(): void {
  const owner = routeOwner.value
  const { id = Math.random(), user = owner }: Partial<Entry> = history.state ?? {}
  const isAnothers = owner !== undefined && user !== owner
  history.replaceState({ id, user: owner ?? user } satisfies Entry, '', isAnothers ? to.fleet() : location.href)
  const [path = '', ...query] = location.hash.slice(1).split('?')
  route.set({
    path: path.split('/').filter(Boolean).map(decode),
    query: Object.fromEntries(new URLSearchParams(query.join('?'))),
    typed: typedByEntry.get(id),
  })
}

addEventListener('popstate', () => {
  // An entry with no state is new. For the others, the browser puts the page back where it was.
  if (history.state === null) scrollTo(0, 0)
  arrive()
})
arrive()

export function handRoutesTo(user: string): void {
  typedByEntry.clear()
  lastQueries.clear()
  routeOwner.set(user)
  arrive()
}

export function go(href: string): void {
  history.pushState(null, '', href)
  scrollTo(0, 0)
  arrive()
}

/** Changes the present entry of the history, so that the back button leaves the view instead of undoing keystrokes. */
export function amend(changes: Route['query'], typed = route.value.typed): void {
  const { path, query } = route.value
  typedByEntry.set(history.state?.id, typed)
  route.set({ path, query: { ...query, ...changes }, typed })
  try {
    history.replaceState(history.state, '', address(path, route.value.query))
  } catch {
    // Browsers limit how often this may be done, and a held key gets there. The next change catches up.
  }
}
