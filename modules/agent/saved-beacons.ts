import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { INSTALL_SALT, saltPythonOf } from '../../shared/config/python-options.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { defineBackend } from '../api/backend.ts'
import { beaconSettings, savedBeaconsPath, wholeBeacons } from './background-entries.ts'
import { editSavedDict, readSavedDict } from './saved-dict.ts'

export const BUILT_IN_BEACONS = [
  'cert_info',
  'diskusage',
  'inotify',
  'journald',
  'load',
  'memusage',
  'ps',
  'service',
] as const

/** The beacons that `beacons.*` and the beacon states keep. The daemon notices a change within a second. */
export const beacons = defineBackend((context) => {
  const { dataDirectory } = context.agent
  const path = savedBeaconsPath(dataDirectory)
  const edit = (change: (saved: Dict) => unknown) => editSavedDict(path, change)
  return {
    read: {
      inForce: async () => wholeBeacons(context.opts, await context.pillar(), dataDirectory),
      isSaved: (name: string) => Array.isArray(readSavedDict(path).get(name)),
      /** Throws unless this minion can run such a beacon. */
      async requireKind(name: string, settings: Dict): Promise<void> {
        const kind = str(settings.get('beacon_module') ?? name)
        if (BUILT_IN_BEACONS.some((each) => each === kind)) return
        if (saltPythonOf(context.opts) === undefined) throw unknownBeacon(kind)
        const { SaltHost } = await import('../extensions/salt-host.ts')
        if (!(await SaltHost.for(context.opts, kind).defines(context, 'beacons', `${kind}.beacon`)))
          throw new BrineError(
            'not_found',
            `the beacon '${kind}' is not built in, nor Salt's, nor synced from _beacons`,
          )
      },
    },
    write: {
      put: (name: string, settings: Dict) => edit((saved) => saved.set(name, asList(settings))),
      remove: (name: string) => edit((saved) => saved.delete(name)),
      clear: () => edit((saved) => [...saved.keys()].map((name) => saved.delete(name))),
      setEnabled: (name: string, enabled: boolean) =>
        edit((saved) => {
          const own = saved.get(name)
          saved.set(name, Array.isArray(own) ? asList(beaconSettings(own).set('enabled', enabled)) : enabled)
        }),
    },
  }
})

export function unknownBeacon(kind: string): BrineError {
  const known = `Brine's beacons are ${BUILT_IN_BEACONS.join(', ')}, and not '${kind}'`
  return new BrineError('unsupported', `${known}. For others, ${INSTALL_SALT}`)
}

/** The form in which Salt's configuration has a beacon's settings. */
export function asList(settings: Dict): Value[] {
  return Array.from(settings, (entry) => new Dict([entry]))
}

export function notSavedReason(name: string): string {
  return `Beacon ${name} comes from the configuration or pillar. Remove it there, or disable it.`
}
