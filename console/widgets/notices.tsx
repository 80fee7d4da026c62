import type { ComponentChildren } from 'preact'
import type { ApiError } from '../api/client.ts'
import { Mark } from './status.tsx'
import { sentence } from './words.ts'

/** Stands where content would be, and says why there is none. */
export function Notice({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="notice" role="status">
      <h2>{title}</h2>
      {children && <div>{children}</div>}
    </div>
  )
}

export function Alert({ children }: { children: ComponentChildren }) {
  return (
    <p class="alert" role="alert">
      <Mark tone="failed" />
      <span>{typeof children === 'string' ? sentence(children) : children}</span>
    </p>
  )
}

/** Something to know before going on. */
export function Warning({ children }: { children: ComponentChildren }) {
  return (
    <p class="alert caution" role="status">
      <Mark tone="warning" />
      <span>{children}</span>
    </p>
  )
}

/** In the place of something that may well be there. `takes` is the permission that would show it. */
export function Withheld({ takes }: { takes: string }) {
  return (
    <Notice title="You may not see this">
      It takes <code>{takes}</code> in <code>external_auth</code>.
    </Notice>
  )
}

export function Forbidden({ reason }: { reason: string }) {
  return (
    <Notice title="You do not have permission">
      <p>{sentence(reason)}</p>
      <p>
        Permissions are set by <code>external_auth</code> on the master.
      </p>
    </Notice>
  )
}

/** For a view that has nothing to show: it is loading, or else `error` says why. */
export function Unloaded({ error }: { error: ApiError | undefined }) {
  if (error === undefined || error.status === 401)
    return (
      <p class="loading" role="status">
        <Mark tone="running" /> Loading
      </p>
    )
  if (error.status === 403) return <Forbidden reason={error.message} />
  if (error.isMasterAway) return <Notice title="The master does not answer">This page keeps trying.</Notice>
  return <Notice title={error.status === 404 ? 'Not found' : 'That did not work'}>{sentence(error.message)}</Notice>
}
