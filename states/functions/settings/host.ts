import { line } from '../../../modules/api/argument-types.ts'
import {
  addHost,
  address,
  addressesOf,
  hostAt,
  hostName,
  hostNames,
  hostsFile,
  removeHost,
  setComment,
  setHost,
} from '../../../modules/settings/hosts/hosts-file.ts'
import { defaulted, required } from '../../../shared/data/params/params.ts'
import { flag, oneOrMore } from '../../../shared/data/params/types.ts'
import { converged, planWrite } from '../../api/plan.ts'
import { defineState } from '../../api/state.ts'
import { otherStates } from '../lowstate.ts'

const PAIRS = { name: required(hostName, 'The host name.'), ip: required(oneOrMore(address), 'Its addresses.') }

export const present = defineState({
  name: 'host.present',
  summary: 'Keep a name in the hosts file.',
  params: {
    ...PAIRS,
    comment: defaulted(line, '', 'A comment for the line of each address.'),
    clean: defaulted(flag, false, 'Takes the name from all addresses that no state of the run gives it.'),
  },
  examples: ['db1: {host.present: [{ip: 10.0.0.5}]}'],
  async plan({ name, ip, comment, clean }, probe) {
    const before = await probe.read(hostsFile).text()
    const current = addressesOf(before, name)
    const managed = otherStates(probe, ['host.present'], PAIRS).flatMap((other) =>
      other.name === name ? other.ip : [],
    )
    const others = current.filter((other) => !ip.includes(other) && !managed.includes(other))
    if (!clean && others.length > 0)
      probe.warn(`Host ${name} is also present for ${others.join(', ')}: set 'clean' to remove that, or add it to 'ip'`)
    const added = ip.filter((each) => !current.includes(each))
    const commented = ip.filter((each) => comment.trim() !== '' && hostAt(before, each).comment !== comment.trim())
    const removed = clean ? others : []
    if (added.length + commented.length + removed.length === 0)
      return converged(ip.map((each) => `Host ${name} (${each}) already present`).join('\n'))
    const summary = (adds: string, sets: string, removes: string) =>
      [
        ...added.map((each) => `${adds} host ${name} (${each})`),
        ...commented.map((each) => `${sets} comment for host ${each} (${comment})`),
        ...removed.map((each) => `${removes} host ${name} (${each})`),
      ].join('\n')
    const changes = {
      added: byAddress(added, name),
      comment_added: byAddress(commented, comment),
      removed: byAddress(removed, name),
    }
    return planWrite(
      { comment: summary('Would add', 'Would set', 'Would remove'), done: summary('Added', 'Set', 'Removed'), changes },
      (host) =>
        host.write(hostsFile).edit((hosts) => {
          const grown = added.reduce((text, each) => addHost(text, each, name), hosts)
          const noted = commented.reduce((text, each) => setComment(text, each, comment), grown)
          return removed.reduce((text, each) => removeHost(text, each, name), noted)
        }),
    )
  },
})

export const absent = defineState({
  name: 'host.absent',
  summary: 'Keep a name from some addresses in the hosts file.',
  params: PAIRS,
  async plan({ name, ip }, probe) {
    const found = addressesOf(await probe.read(hostsFile).text(), name).filter((each) => ip.includes(each))
    if (found.length === 0) return converged(`Host ${name} (${ip.join(', ')}) already absent`)
    const subject = `${name} (${found.join(', ')})`
    return planWrite(
      { comment: `Host ${subject} needs to be removed`, done: `Removed host ${subject}`, changes: { host: name } },
      (host) =>
        host.write(hostsFile).edit((hosts) => found.reduce((text, each) => removeHost(text, each, name), hosts)),
    )
  },
})

export const only = defineState({
  name: 'host.only',
  summary: 'Keep exactly these names for an address in the hosts file.',
  params: {
    name: required(address, 'The address.'),
    hostnames: required(hostNames, 'Its names. None at all removes the address.'),
  },
  async plan({ name, hostnames }, probe) {
    const old = hostAt(await probe.read(hostsFile).text(), name).aliases.join(' ')
    const wanted = hostnames.join(' ')
    if (old === wanted) return converged(`IP address ${name} already set to "${wanted}"`)
    const subject = `${name} from "${old}" to "${wanted}"`
    const changes = new Map([[name, { old, new: wanted }]])
    return planWrite({ comment: `Would change ${subject}`, done: `successfully changed ${subject}`, changes }, (host) =>
      host.write(hostsFile).edit((hosts) => setHost(hosts, name, hostnames)),
    )
  },
})

function byAddress(addresses: readonly string[], value: string): Map<string, string[]> | undefined {
  return addresses.length === 0 ? undefined : new Map(addresses.map((each) => [each, [value]]))
}
