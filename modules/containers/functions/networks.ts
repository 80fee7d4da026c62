import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, nonEmptyText } from '../../../shared/data/params/types.ts'
import { nameOf } from '../engine/shapes.ts'
import { words } from '../options/forms.ts'
import { ENDPOINT_PARAMS, endpointSpec, NETWORK_PARAMS, networkSpec } from '../options/network.ts'
import { ifExists } from '../reader.ts'
import { CONTAINER, reading, writing } from './define.ts'

const NETWORK = required(nonEmptyText, "The network's name or id.")

export const networks = reading(
  'networks',
  'Describes the networks.',
  { names: optional(words, 'Only those of these names.'), ids: optional(words, 'Only those of these ids.') },
  async ({ names, ids }, read) => {
    const listed = await read.get<{ Id: string }[]>('/networks', { query: { filters: { name: names, id: ids } } })
    // The list leaves out their containers.
    return Promise.all(listed.map(async (network) => (await ifExists(read.network(network.Id))) ?? network))
  },
)

export const inspectNetwork = reading(
  'inspect_network',
  'Gives all that the engine knows of a network.',
  { network_id: NETWORK },
  (args, read) => read.network(args.network_id),
)

export const connected = reading(
  'connected',
  'Gives the names of the containers in a network.',
  { name: NETWORK, verbose: defaulted(flag, false, 'Gives a dict, with the id and addresses of each.') },
  async ({ name, verbose }, read) => {
    const members = Object.entries((await read.network(name)).Containers ?? {})
    const byName = new Map(members.map(([Id, { Name, ...rest }]) => [Name, { ...rest, Id }]))
    return verbose ? byName : [...byName.keys()]
  },
)

export const createNetwork = writing(
  'create_network',
  'Creates a network.',
  { name: required(nonEmptyText, 'Its name.'), ...NETWORK_PARAMS },
  (args, engine) => engine.networks.create(args.name, networkSpec(args)),
)

export const removeNetwork = writing('remove_network', 'Removes a network.', { network_id: NETWORK }, (args, engine) =>
  engine.networks.remove(args.network_id).then(() => true),
)

export const connect = writing(
  'connect_container_to_network',
  'Puts a container in a network.',
  { container: CONTAINER, net_id: NETWORK, ...ENDPOINT_PARAMS },
  (args, engine) => engine.networks.connect(args.container, args.net_id, endpointSpec(args)).then(() => true),
)

export const disconnect = writing(
  'disconnect_container_from_network',
  'Takes a container out of a network.',
  { container: CONTAINER, network_id: NETWORK },
  (args, engine) => engine.networks.disconnect(args.container, args.network_id).then(() => true),
)

export const disconnectAll = writing(
  'disconnect_all_containers_from_network',
  'Takes every container out of a network, and gives their names.',
  { network_id: NETWORK },
  async (args, engine) => {
    const { Name } = await engine.read.network(args.network_id)
    const members = await engine.read.containersOn(Name)
    for (const { Id } of members) await engine.networks.disconnect(Id, Name)
    return members.map(nameOf)
  },
)
