import { optional, required } from '../../../shared/data/params/params.ts'
import { text } from '../../../shared/data/params/types.ts'
import { line } from '../../api/argument-types.ts'
import { defineFunction } from '../../api/function.ts'
import {
  addHost,
  address,
  addressesOf,
  hostAt,
  hostName,
  hostNames,
  hostsFile,
  parseHosts,
  removeHost,
  setHost,
} from './hosts-file.ts'

const IP = { ip: required(address, 'The address.') }
const PAIR = { ...IP, alias: required(hostName, 'The name.') }

export const listHosts = defineFunction({
  name: 'hosts.list_hosts',
  summary: 'Give the hosts file, by address.',
  effect: 'reads',
  params: {},
  run: async (_args, context) => parseHosts(await context.use(hostsFile).read.text()),
})

export const getIp = defineFunction({
  name: 'hosts.get_ip',
  summary: 'Give the first address of a name in the hosts file, or an empty text.',
  effect: 'reads',
  params: { host: required(text, 'The name.') },
  run: async ({ host }, context) => addressesOf(await context.use(hostsFile).read.text(), host)[0] ?? '',
})

export const getAlias = defineFunction({
  name: 'hosts.get_alias',
  summary: 'List the names of an address in the hosts file.',
  effect: 'reads',
  params: IP,
  run: async ({ ip }, context) => hostAt(await context.use(hostsFile).read.text(), ip).aliases,
})

export const hasPair = defineFunction({
  name: 'hosts.has_pair',
  summary: 'Tell whether the hosts file gives an address this name.',
  effect: 'reads',
  params: PAIR,
  run: async ({ ip, alias }, context) => hostAt(await context.use(hostsFile).read.text(), ip).aliases.includes(alias),
})

export const add = defineFunction({
  name: 'hosts.add_host',
  summary: 'Give an address one more name.',
  effect: 'writes',
  params: PAIR,
  run: ({ ip, alias }, context) => context.use(hostsFile).write.edit((hosts) => addHost(hosts, ip, alias)),
})

export const set = defineFunction({
  name: 'hosts.set_host',
  summary: 'Replace the names of an address.',
  effect: 'writes',
  params: { ...IP, alias: required(hostNames, 'The names.'), comment: optional(line, 'A comment for the line.') },
  run: ({ ip, alias, comment }, context) =>
    context.use(hostsFile).write.edit((hosts) => setHost(hosts, ip, alias, comment)),
})

export const remove = defineFunction({
  name: 'hosts.rm_host',
  summary: 'Take a name from an address.',
  effect: 'writes',
  params: PAIR,
  run: ({ ip, alias }, context) => context.use(hostsFile).write.edit((hosts) => removeHost(hosts, ip, alias)),
})
