import type { Context } from './context.ts'

/**
 * One part of the host (packages, services, accounts, files), split into what looks and what changes. A state's plan
 * gets only `read`. A back end is opened once for each run, so it is the place to remember facts.
 */
export interface Backend<Reader, Writer> {
  open(context: Context): OpenBackend<Reader, Writer>
}

export interface OpenBackend<Reader, Writer> {
  readonly read: Reader
  readonly write: Writer
  /** Called after something that may have changed the host behind this back end's back, such as a command. */
  forget?(): void
}

export function defineBackend<Reader, Writer>(
  open: (context: Context) => OpenBackend<Reader, Writer>,
): Backend<Reader, Writer> {
  return { open }
}
