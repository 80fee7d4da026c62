import { BrineError } from '../../../shared/base/errors/brine-error.ts'

export interface Unit {
  /** The unit's own full name, where it was asked for by an alias. */
  readonly id: string
  readonly available: boolean
  /** systemd's `ActiveState`. */
  readonly activity: string
  /** What `systemctl is-enabled` prints. */
  readonly enablement: string
  /** Whether its files changed since systemd read them. */
  readonly stale: boolean
}

const UNIT_TYPE = /\.(service|socket|device|mount|automount|swap|target|path|timer|slice|scope)$/

export function unitName(name: string): string {
  // `-.mount` and `-.slice` are the only units that begin with a dash.
  if (!/^(-\.(mount|slice)|[\w:.\\+][\w:.\\@+/-]*)$/.test(name))
    throw new BrineError('invalid', `${JSON.stringify(name)} is not a valid service name`)
  return UNIT_TYPE.test(name) ? name : `${name}.service`
}

/** `getty@.service` can be enabled, but it cannot be loaded or run without an instance. */
export function isTemplate(id: string): boolean {
  return /@\.[a-z]+$/.test(id)
}

export function isRunning({ activity }: Unit): boolean {
  return ['active', 'reloading', 'refreshing'].includes(activity)
}

/** A unit that is crashing and restarting is neither running nor stopped. */
export function isStopped({ activity }: Unit): boolean {
  return ['inactive', 'failed'].includes(activity)
}

/** As `systemctl is-enabled` judges it: true also for a unit that has nothing to enable. */
export function isEnabled({ enablement }: Unit): boolean {
  return ['enabled', 'enabled-runtime', 'static', 'alias', 'indirect', 'generated', 'transient'].includes(enablement)
}

export function canBeDisabled({ enablement }: Unit): boolean {
  return enablement.startsWith('enabled')
}

/** Reads `systemctl show`: one map for each unit, in the order asked. */
export function parseProperties(output: string): Map<string, string>[] {
  return output
    .split('\n\n')
    .map((block) => new Map(Array.from(block.matchAll(/^(\w+)=(.*)$/gm), ([, key = '', value = '']) => [key, value])))
}

/** Reads the first two columns of `systemctl list-unit-files` or `list-units`. */
export function parseListing(output: string): Map<string, string> {
  return new Map(Array.from(output.matchAll(/^(\S+) +(\S+)/gm), ([, id = '', state = '']) => [id, state]))
}
