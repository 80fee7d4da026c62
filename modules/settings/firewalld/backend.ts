import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defineBackend } from '../../api/backend.ts'
import { runTool } from '../../process/run-tool.ts'
import { type ItemKind, parseListing } from './items.ts'

const NOT_RUNNING = 252
/** Of several items, `firewall-cmd` only warns of one that it refuses, and succeeds. These warnings are harmless. */
const REFUSAL = /^(?:Warning|Error): (?!ALREADY_|NOT_ENABLED|ZONE_ALREADY_SET)[A-Z_]+\b/m

/** A zone or a service. Without either, it is the default zone. */
export interface Scope {
  readonly zone?: string
  readonly service?: string
  readonly permanent: boolean
}

async function firewallCmd(...args: string[]): Promise<string> {
  const { status, stdout, stderr } = await runTool(['firewall-cmd', ...args])
  if (status === 0 && !REFUSAL.test(stderr + stdout)) return stdout.trimEnd()
  const code = status === NOT_RUNNING ? 'unavailable' : 'failed'
  throw new BrineError(code, `firewall-cmd failed: ${stderr.trim() || stdout.trim()}`)
}

function flagsOf({ zone, service, permanent }: Scope): string[] {
  return [permanent && '--permanent', zone && `--zone=${zone}`, service && `--service=${service}`].flatMap(
    (flag) => flag || [],
  )
}

export const firewalld = defineBackend(() => ({
  read: {
    version: () => firewallCmd('--version'),
    defaultZone: () => firewallCmd('--get-default-zone'),
    names: async (what: 'zones' | 'services' | 'icmptypes', permanent = true) =>
      (await firewallCmd(...flagsOf({ permanent }), `--get-${what}`)).split(/\s+/).filter(Boolean),
    allZones: async (permanent: boolean) =>
      parseListing(await firewallCmd(...flagsOf({ permanent }), '--list-all-zones')),
    async listing({ service, ...scope }: Scope) {
      return parseListing(await firewallCmd(...flagsOf(scope), service ? `--info-service=${service}` : '--list-all'))
    },
  },
  write: {
    items: (scope: Scope, verb: 'add' | 'remove', kind: ItemKind, items: readonly string[]) =>
      firewallCmd(...flagsOf(scope), ...items.map((item) => `--${verb}-${kind}=${item}`)),
    masquerade: (scope: Scope, on: boolean) => firewallCmd(...flagsOf(scope), `--${on ? 'add' : 'remove'}-masquerade`),
    define: (verb: 'new' | 'delete', what: 'zone' | 'service', name: string) =>
      firewallCmd('--permanent', `--${verb}-${what}=${name}`),
    setDefaultZone: (zone: string) => firewallCmd(`--set-default-zone=${zone}`),
    reload: () => firewallCmd('--reload'),
    makePermanent: () => firewallCmd('--runtime-to-permanent'),
  },
}))
