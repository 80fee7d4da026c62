import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { line, word } from '../../api/argument-types.ts'
import type { Context } from '../../api/context.ts'
import type { Effect } from '../../api/function.ts'
import { needing } from '../../process/needing.ts'
import { firewalld, type Scope } from './backend.ts'
import { describeForwardPort, forwardPort, HEADINGS, type ItemKind, itemsIn } from './items.ts'

const defineFunction = needing('firewall-cmd')

const zone = optional(word, 'The zone. The default one unless given.')
const service = required(word, 'The service.')
const permanent = defaulted(flag, true, 'Use the saved configuration, which counts from the next reload.')
const force_masquerade = defaulted(flag, false, 'Also turn masquerading on.')

type Verb = 'add' | 'remove'

function plain(name: string, effect: Effect, summary: string, run: (context: Context) => Promise<Plain>) {
  return defineFunction({
    name: `firewalld.${name}`,
    summary,
    effect,
    params: {},
    run: (_args, context) => run(context),
  })
}

export const version = plain('version', 'reads', "Give firewalld's version.", (context) =>
  context.use(firewalld).read.version(),
)
export const defaultZone = plain('default_zone', 'reads', 'Give the default zone.', (context) =>
  context.use(firewalld).read.defaultZone(),
)
export const reloadRules = plain('reload_rules', 'writes', 'Put the saved configuration in force.', (context) =>
  context.use(firewalld).write.reload(),
)
export const makePermanent = plain('make_permanent', 'writes', 'Save the configuration that is in force.', (context) =>
  context.use(firewalld).write.makePermanent(),
)

export const setDefaultZone = defineFunction({
  name: 'firewalld.set_default_zone',
  summary: 'Choose the default zone.',
  effect: 'writes',
  params: { zone: required(word, 'The zone.') },
  run: (args, context) => context.use(firewalld).write.setDefaultZone(args.zone),
})

function known(name: string, what: 'zones' | 'services' | 'icmptypes') {
  return defineFunction({
    name: `firewalld.get_${name}`,
    summary: `List the ${name.replace('icmp_', 'ICMP ')} that firewalld knows.`,
    effect: 'reads',
    params: { permanent },
    run: (args, context) => context.use(firewalld).read.names(what, args.permanent),
  })
}

export const getZones = known('zones', 'zones')
export const getServices = known('services', 'services')
export const getIcmpTypes = known('icmp_types', 'icmptypes')

function defining(verb: 'new' | 'delete', what: 'zone' | 'service') {
  const key = what === 'zone' ? 'zone' : 'name'
  return defineFunction({
    name: `firewalld.${verb}_${what}`,
    summary: `${verb === 'new' ? 'Make an empty' : 'Delete a'} ${what}.`,
    effect: 'writes',
    params: { [key]: required(word, `The ${what}.`), restart: defaulted(flag, true, 'Reload firewalld afterwards.') },
    async run(args, context) {
      const { write } = context.use(firewalld)
      const said = await write.define(verb, what, String(args[key]))
      return args.restart ? write.reload() : said
    },
  })
}

export const newZone = defining('new', 'zone')
export const deleteZone = defining('delete', 'zone')
export const newService = defining('new', 'service')
export const deleteService = defining('delete', 'service')

export const listZones = defineFunction({
  name: 'firewalld.list_zones',
  summary: 'Give the settings of every zone.',
  effect: 'reads',
  params: { permanent },
  run: (args, context) => context.use(firewalld).read.allZones(args.permanent),
})

export const listAll = defineFunction({
  name: 'firewalld.list_all',
  summary: "Give a zone's settings.",
  effect: 'reads',
  params: { zone, permanent },
  run: (args, context) => context.use(firewalld).read.listing(args),
})

async function sectionOf(scope: Scope, context: Context) {
  const [section] = (await context.use(firewalld).read.listing(scope)).values()
  return section
}

function listing(name: string, kind: ItemKind, describe: (item: string) => Plain = (item) => item) {
  return defineFunction({
    name: `firewalld.${name}`,
    summary: `List a zone's ${HEADINGS[kind]}.`,
    effect: 'reads',
    params: { zone, permanent },
    run: async (args, context) => itemsIn(await sectionOf(args, context), kind).map(describe),
  })
}

export const listServices = listing('list_services', 'service')
export const listPorts = listing('list_ports', 'port')
export const listPortFwd = listing('list_port_fwd', 'forward-port', describeForwardPort)
export const listIcmpBlock = listing('list_icmp_block', 'icmp-block')
export const getInterfaces = listing('get_interfaces', 'interface')
export const getSources = listing('get_sources', 'source')
export const getRichRules = listing('get_rich_rules', 'rich-rule')

const summaryOf = (verb: Verb, kind: ItemKind, where = 'zone') =>
  `${verb === 'add' ? 'Add to' : 'Remove from'} a ${where}'s ${HEADINGS[kind]}.`

/** `key` is Salt's name for the item's argument. */
function editing(name: string, verb: Verb, kind: ItemKind, key: string = kind) {
  const item = { [key]: required(line, 'The item, as `firewall-cmd` takes it.') }
  return defineFunction({
    name: `firewalld.${name}`,
    summary: summaryOf(verb, kind),
    effect: 'writes',
    params: kind === 'service' ? { ...item, zone, permanent } : { zone, ...item, permanent },
    run(args, context) {
      const given: Readonly<Record<string, unknown>> = args
      return context
        .use(firewalld)
        .write.items({ zone: args.zone, permanent: args.permanent }, verb, kind, [String(given[key])])
    },
  })
}

export const addService = editing('add_service', 'add', 'service')
export const removeService = editing('remove_service', 'remove', 'service')
export const removePort = editing('remove_port', 'remove', 'port')
export const blockIcmp = editing('block_icmp', 'add', 'icmp-block', 'icmp')
export const allowIcmp = editing('allow_icmp', 'remove', 'icmp-block', 'icmp')
export const addInterface = editing('add_interface', 'add', 'interface')
export const removeInterface = editing('remove_interface', 'remove', 'interface')
export const addSource = editing('add_source', 'add', 'source')
export const removeSource = editing('remove_source', 'remove', 'source')
export const addRichRule = editing('add_rich_rule', 'add', 'rich-rule', 'rule')
export const removeRichRule = editing('remove_rich_rule', 'remove', 'rich-rule', 'rule')

async function addMasqueraded(
  args: Scope & { force_masquerade: boolean },
  kind: ItemKind,
  item: string,
  context: Context,
) {
  const { write } = context.use(firewalld)
  if (args.force_masquerade) await write.masquerade(args, true)
  return write.items(args, 'add', kind, [item])
}

export const addPort = defineFunction({
  name: 'firewalld.add_port',
  summary: summaryOf('add', 'port'),
  effect: 'writes',
  params: { zone, port: required(word, 'Such as `443/tcp`.'), permanent, force_masquerade },
  examples: ['firewalld.add_port public 443/tcp'],
  run: (args, context) => addMasqueraded(args, 'port', args.port, context),
})

const FORWARDING = {
  zone,
  src: required(word, 'The port that is forwarded.'),
  dest: required(text, 'The port that it goes to.'),
  proto: defaulted(word, 'tcp', 'The protocol.'),
  dstaddr: defaulted(text, '', 'The host that it goes to, if another.'),
  permanent,
}

export const addPortFwd = defineFunction({
  name: 'firewalld.add_port_fwd',
  summary: summaryOf('add', 'forward-port'),
  effect: 'writes',
  params: { ...FORWARDING, force_masquerade },
  run: (args, context) =>
    addMasqueraded(args, 'forward-port', forwardPort(args.src, args.dest, args.proto, args.dstaddr), context),
})

export const removePortFwd = defineFunction({
  name: 'firewalld.remove_port_fwd',
  summary: summaryOf('remove', 'forward-port'),
  effect: 'writes',
  params: FORWARDING,
  run: (args, context) =>
    context
      .use(firewalld)
      .write.items(args, 'remove', 'forward-port', [forwardPort(args.src, args.dest, args.proto, args.dstaddr)]),
})

export const getMasquerade = defineFunction({
  name: 'firewalld.get_masquerade',
  summary: 'Tell whether a zone masquerades.',
  effect: 'reads',
  params: { zone, permanent },
  run: async (args, context) => (await sectionOf(args, context))?.get('masquerade')?.[0] === 'yes',
})

function masquerading(verb: Verb) {
  return defineFunction({
    name: `firewalld.${verb}_masquerade`,
    summary: `Turn a zone's masquerading ${verb === 'add' ? 'on' : 'off'}.`,
    effect: 'writes',
    params: { zone, permanent },
    run: (args, context) => context.use(firewalld).write.masquerade(args, verb === 'add'),
  })
}

export const addMasquerade = masquerading('add')
export const removeMasquerade = masquerading('remove')

function listingService(kind: 'port' | 'protocol') {
  return defineFunction({
    name: `firewalld.get_service_${kind}s`,
    summary: `List a service's ${kind}s.`,
    effect: 'reads',
    params: { service },
    run: async (args, context) => itemsIn(await sectionOf({ ...args, permanent: true }, context), kind),
  })
}

function editingService(verb: Verb, kind: 'port' | 'protocol') {
  return defineFunction({
    name: `firewalld.${verb}_service_${kind}`,
    summary: summaryOf(verb, kind, 'service'),
    effect: 'writes',
    params: { service, [kind]: required(word, `The ${kind}.`) },
    run: (args, context) =>
      context.use(firewalld).write.items({ service: args.service, permanent: true }, verb, kind, [String(args[kind])]),
  })
}

export const getServicePorts = listingService('port')
export const getServiceProtocols = listingService('protocol')
export const addServicePort = editingService('add', 'port')
export const removeServicePort = editingService('remove', 'port')
export const addServiceProtocol = editingService('add', 'protocol')
export const removeServiceProtocol = editingService('remove', 'protocol')
