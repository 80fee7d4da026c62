import { containerEngine } from '../../../modules/containers/backend.ts'
import { networkDifferences, requestedEndpoint, withNetworkLabel } from '../../../modules/containers/compare/network.ts'
import { isEmpty, nonEmpty } from '../../../modules/containers/compare/values.ts'
import { type Container, type Network, nameOf } from '../../../modules/containers/engine/shapes.ts'
import type { NetworkWriter } from '../../../modules/containers/network-writer.ts'
import { words } from '../../../modules/containers/options/forms.ts'
import { NETWORK_PARAMS, type NetworkSpec, networkSpec } from '../../../modules/containers/options/network.ts'
import { BrineError, describeError } from '../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, nonEmptyText } from '../../../shared/data/params/types.ts'
import { change, converged, type Plan, planWrite, whenReachable } from '../../api/plan.ts'
import { defineState, type Probe } from '../../api/state.ts'

const NAME = required(nonEmptyText, "The network's name.")

const PRESENT_PARAMS = {
  name: NAME,
  containers: optional(words, 'Running containers to put in it. Where it is replaced, no others are put back.'),
  reconnect: defaulted(flag, true, 'Where it is replaced and `containers` is not given, puts its containers back.'),
  ...NETWORK_PARAMS,
}

export const present = defineState({
  name: 'docker_network.present',
  summary: 'Creates a network, and replaces it when its options change.',
  params: PRESENT_PARAMS,
  plan: (args, probe) => whenReachable(() => planPresent(args, probe)),
})

async function planPresent(args: Args<typeof PRESENT_PARAMS>, probe: Probe): Promise<Plan> {
  const { name } = args
  const spec = withNetworkLabel(networkSpec(args))
  const read = probe.read(containerEngine)
  const existing = await read.networkNamed(name)
  const differences = existing === undefined ? {} : networkDifferences(existing, spec, await read.isPodman())
  const outdated = Object.keys(differences).length > 0 ? existing : undefined
  const members = existing === undefined ? [] : await read.containersOn(existing.Name)
  const isIn = (group: readonly Container[]) => (container: Container) => group.some(({ Id }) => Id === container.Id)

  const named = await runningAmong(args.containers ?? [], probe)
  const joining = named.filter((each) => !isIn(members)(each))
  const leaving = outdated === undefined ? [] : members
  const returning = args.containers === undefined && args.reconnect ? leaving : leaving.filter(isIn(named))
  const changes = {
    ...(outdated && { [name]: differences, recreated: true }),
    ...(existing === undefined && { created: true }),
    ...nonEmpty({
      connected: joining.map(nameOf),
      reconnected: returning.map(nameOf),
      disconnected: leaving.filter((each) => !isIn(returning)(each)).map(nameOf),
    }),
  }
  if (Object.keys(changes).length === 0)
    return converged(`Network '${name}' already exists, and is configured as specified`)
  const verb = existing === undefined ? 'created' : outdated ? 'replaced with updated config' : 'given more containers'
  return change({
    comment: `Network '${name}' would be ${verb}`,
    changes,
    async apply(host) {
      const { networks } = host.write(containerEngine)
      if (existing === undefined) await networks.create(name, spec)
      else if (outdated !== undefined) await replace(outdated, spec, members, networks)
      const errors = await connectAll([...returning, ...joining], name, networks)
      return { failed: errors.length > 0, comment: [`Network '${name}' was ${verb}`, ...errors].join('. ') }
    },
  })
}

async function runningAmong(names: readonly string[], probe: Probe): Promise<Container[]> {
  const running: Container[] = []
  for (const name of new Set(names)) {
    const container = await probe.read(containerEngine).containerNamed(name)
    if (container?.State.Running) running.push(container)
    else probe.warn(`The container ${name} ${container === undefined ? 'does not exist' : 'is not running'}.`)
  }
  return running
}

/** The two cannot exist side by side, so if the engine refuses the new network, the old one is made again. */
async function replace(old: Network, spec: NetworkSpec, members: readonly Container[], networks: NetworkWriter) {
  await remove(old, members, networks)
  try {
    await networks.create(old.Name, spec)
  } catch (error) {
    const { Driver, Options, Internal, Labels, EnableIPv6, Attachable, Ingress, IPAM } = old
    await networks.create(old.Name, { Driver, Options, Internal, Labels, EnableIPv6, Attachable, Ingress, IPAM })
    const errors = await connectAll(members, old.Name, networks)
    const reasons = [`Failed to create network '${old.Name}': ${describeError(error)}`, 'The old network was put back']
    throw new BrineError('failed', [...reasons, ...errors].join('. '))
  }
}

/** If the engine keeps the network, as it does its own, that keeps its containers too. */
async function remove(network: Network, members: readonly Container[], networks: NetworkWriter): Promise<void> {
  const left: Container[] = []
  try {
    for (const container of members) {
      await networks.disconnect(container.Id, network.Name)
      left.push(container)
    }
    await networks.remove(network.Name)
  } catch (error) {
    await connectAll(left, network.Name, networks)
    throw error
  }
}

/** Each keeps the aliases that it had there, and its fixed address if that still fits. Gives what failed. */
async function connectAll(
  containers: readonly Container[],
  network: string,
  networks: NetworkWriter,
): Promise<string[]> {
  const errors: string[] = []
  for (const container of containers) {
    const endpoint = requestedEndpoint(container, network)
    await networks
      .connect(container.Id, network, endpoint)
      .catch((error: unknown) =>
        isEmpty(endpoint?.IPAMConfig)
          ? Promise.reject(error)
          : networks.connect(container.Id, network, { ...endpoint, IPAMConfig: null }),
      )
      .catch((error: unknown) => errors.push(`Failed to connect ${nameOf(container)}: ${describeError(error)}`))
  }
  return errors
}

export const absent = defineState({
  name: 'docker_network.absent',
  summary: 'Takes all containers out of a network, and removes it.',
  params: { name: NAME },
  plan: ({ name }, probe) =>
    whenReachable(async () => {
      const read = probe.read(containerEngine)
      const network = await read.networkNamed(name)
      if (network === undefined) return converged(`Network '${name}' already absent`)
      const members = await read.containersOn(network.Name)
      const changes = { ...nonEmpty({ disconnected: members.map(nameOf) }), removed: true }
      return planWrite(
        { comment: `Network '${name}' will be removed`, done: `Removed network '${name}'`, changes },
        (host) => remove(network, members, host.write(containerEngine).networks),
      )
    }),
})
