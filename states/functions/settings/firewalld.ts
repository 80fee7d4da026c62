import { line, word } from '../../../modules/api/argument-types.ts'
import { firewalld, type Scope } from '../../../modules/settings/firewalld/backend.ts'
import {
  compareItems,
  describeForwardPort,
  type ItemKind,
  itemsIn,
  parseForwardPort,
} from '../../../modules/settings/firewalld/items.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, required } from '../../../shared/data/params/params.ts'
import { flag, oneOrMore, refine, type ValueType } from '../../../shared/data/params/types.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { change, converged, type Plan, whenReachable } from '../../api/plan.ts'
import { defineState, type Host, type Probe } from '../../api/state.ts'

type Writer = ReturnType<typeof firewalld.open>['write']

/** One key of the state's `changes`, and how it comes about. */
interface Step {
  readonly key: string
  readonly change: Plain
  add?(write: Writer): Promise<unknown>
  remove?(write: Writer): Promise<unknown>
}

const port = refine(word, 'a port or range with its protocol, such as 443/tcp', (value) =>
  /^\d+(-\d+)?\/\w+$/.test(value) ? value : undefined,
)
const items = (type: ValueType<string>, doc: string) => defaulted(oneOrMore(type), [], doc)
const prune = (what: string) => defaulted(flag, false, `Remove the ${what} that are not listed.`)

export const present = defineState({
  name: 'firewalld.present',
  summary: 'Keep a zone of firewalld with these settings, saved and in force.',
  examples: ['public: {firewalld.present: [{services: [ssh, https]}, {ports: [8080/tcp]}, {prune_ports: true}]}'],
  params: {
    name: required(word, 'The zone, which is made if it is missing.'),
    block_icmp: items(word, 'ICMP types to block.'),
    prune_block_icmp: prune('blocks'),
    default: defaulted(flag, false, 'Make it the default zone.'),
    masquerade: defaulted(flag, false, 'Whether it masquerades. As in Salt, leaving this out turns that off.'),
    ports: items(port, 'Ports to open.'),
    prune_ports: prune('ports'),
    port_fwd: items(word, 'Ports to forward, as `80:8080:tcp` or `80:8080:tcp:10.0.0.5`.'),
    prune_port_fwd: prune('forwarded ports'),
    services: items(word, 'Services to allow.'),
    prune_services: prune('services'),
    interfaces: items(word, 'Interfaces that belong to it.'),
    prune_interfaces: prune('interfaces'),
    sources: items(word, 'Addresses and networks that belong to it.'),
    prune_sources: prune('sources'),
    rich_rules: items(line, 'Rich rules.'),
    prune_rich_rules: prune('rich rules'),
  },
  plan: (args, probe) =>
    whenReachable(async () => {
      const { name } = args
      const scope = { zone: name, permanent: true }
      const { section, list, creation } = await open('zone', name, scope, probe)
      // What lets traffic through comes before what sends traffic to the zone, in case a step fails.
      const steps = [
        ...creation,
        ...list('services', 'service', args.services, args.prune_services),
        ...list('ports', 'port', args.ports, args.prune_ports),
        ...list('rich_rules', 'rich-rule', args.rich_rules, args.prune_rich_rules),
        ...list('port_fwd', 'forward-port', args.port_fwd.map(parseForwardPort), args.prune_port_fwd),
        ...list('icmp_types', 'icmp-block', args.block_icmp, args.prune_block_icmp),
        ...list('interfaces', 'interface', args.interfaces, args.prune_interfaces),
        ...list('sources', 'source', args.sources, args.prune_sources),
      ]
      if (args.masquerade !== (section?.get('masquerade')?.[0] === 'yes')) {
        const change = { old: '', new: `Masquerading successfully ${args.masquerade ? 'set' : 'disabled'}.` }
        const set = (write: Writer) => write.masquerade(scope, args.masquerade)
        steps.push({ key: 'masquerade', change, ...(args.masquerade ? { add: set } : { remove: set }) })
      }
      const usual = args.default ? await probe.read(firewalld).defaultZone() : name
      // Only a zone that is in force can be the default.
      const add = (write: Writer) => write.reload().then(() => write.setDefaultZone(name))
      if (usual !== name) steps.push({ key: 'default', change: { old: usual, new: name }, add })
      return planSteps(name, steps)
    }),
})

export const service = defineState({
  name: 'firewalld.service',
  summary: 'Keep a service of firewalld defined with exactly these ports and protocols.',
  params: {
    name: required(word, 'The service, which is made if it is missing.'),
    ports: items(port, 'Its ports.'),
    protocols: items(word, 'Its protocols.'),
  },
  plan: ({ name, ports, protocols }, probe) =>
    whenReachable(async () => {
      const { list, creation } = await open('service', name, { service: name, permanent: true }, probe)
      return planSteps(name, [
        ...creation,
        ...list('ports', 'port', ports, true),
        ...list('protocols', 'protocol', protocols, true),
      ])
    }),
})

async function open(what: 'zone' | 'service', name: string, scope: Scope, probe: Probe) {
  const read = probe.read(firewalld)
  const known = await read.names(`${what}s`)
  const [section] = known.includes(name) ? (await read.listing(scope)).values() : []
  const create: Step = {
    key: name,
    change: { old: what === 'zone' ? known : null, new: name },
    add: (write) => write.define('new', what, name),
  }

  function list(key: string, kind: ItemKind, wanted: readonly string[], prunes: boolean): Step[] {
    const old = itemsIn(section, kind)
    const { missing, extra } = compareItems(kind, old, wanted)
    const unwanted = prunes ? extra : []
    if (missing.length + unwanted.length === 0) return []
    const shown = (all: readonly string[]) => (kind === 'forward-port' ? all.map(describeForwardPort) : all)
    const edit = (verb: 'add' | 'remove', some: readonly string[]) =>
      some.length > 0 ? (write: Writer) => write.items(scope, verb, kind, some) : undefined
    const change = { old: shown(old), new: shown(prunes ? wanted : [...old, ...missing]) }
    return [{ key, change, add: edit('add', missing), remove: edit('remove', unwanted) }]
  }

  return { section, list, creation: section === undefined ? [create] : [] }
}

function planSteps(name: string, steps: readonly Step[]): Plan {
  if (steps.length === 0) return converged(`'${name}' is already in the desired state.`)
  return change({
    comment: `Configuration for '${name}' will change.`,
    changes: new Map(steps.map(({ key, change }) => [key, change])),
    apply: (host) => carryOut(name, steps, host),
  })
}

/** Nothing is removed until all has been added, so a mistyped service cannot cost the one that it was to replace. */
async function carryOut(name: string, steps: readonly Step[], host: Host) {
  const write = host.write(firewalld)
  const done = new Map<string, Plain>()
  try {
    for (const phase of ['add', 'remove'] as const)
      for (const step of steps) {
        await step[phase]?.(write)
        if (phase === (step.remove ? 'remove' : 'add')) done.set(step.key, step.change)
      }
    return { comment: `'${name}' was configured.` }
  } catch (error) {
    if (!(error instanceof BrineError)) throw error
    return { failed: true, comment: `Error: ${error.message}`, changes: done }
  } finally {
    // The next run reads only what is saved, so that must never be ahead of what is in force.
    await write.reload()
  }
}
