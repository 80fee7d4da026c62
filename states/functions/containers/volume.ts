import { containerEngine } from '../../../modules/containers/backend.ts'
import { settings } from '../../../modules/containers/options/forms.ts'
import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, nonEmptyText, text } from '../../../shared/data/params/types.ts'
import { change, converged, planWrite, refused, whenReachable } from '../../api/plan.ts'
import { defineState } from '../../api/state.ts'

const NAME = required(nonEmptyText, "The volume's name.")

export const present = defineState({
  name: 'docker_volume.present',
  summary: 'Creates a volume if it is missing.',
  params: {
    name: NAME,
    driver: optional(text, 'By default `local`.'),
    driver_opts: optional(settings, "The driver's options. Those of an existing volume are left as they are."),
    force: defaulted(flag, false, 'Replaces a volume that has another driver, and so loses its data.'),
  },
  plan: ({ name, driver, driver_opts, force }, probe) =>
    whenReachable(async () => {
      const existing = await probe.read(containerEngine).volumeNamed(name)
      if (existing !== undefined && (driver ?? existing.Driver) === existing.Driver)
        return converged(`Volume '${name}' already exists.`)
      if (existing !== undefined && !force)
        return refused(`The volume '${name}' has the driver '${existing.Driver}', not '${driver}', and force is False`)
      const [verb, removed] = existing === undefined ? ['created'] : ['replaced', true]
      return change({
        comment: `The volume '${name}' will be ${verb}`,
        changes: { removed, created: { Name: name } },
        async apply(host) {
          const { volumes } = host.write(containerEngine)
          if (removed) await volumes.remove(name)
          const created = await volumes.create(name, driver, driver_opts)
          return { comment: `The volume '${name}' was ${verb}`, changes: { removed, created } }
        },
      })
    }),
})

export const absent = defineState({
  name: 'docker_volume.absent',
  summary: 'Removes a volume, with its data.',
  params: { name: NAME, driver: optional(text, 'Has no effect.') },
  plan: ({ name }, probe) =>
    whenReachable(async () => {
      if ((await probe.read(containerEngine).volumeNamed(name)) === undefined)
        return converged(`Volume '${name}' already absent`)
      const report = { comment: `Volume '${name}' will be removed`, done: `Volume '${name}' was removed` }
      return planWrite({ ...report, changes: { removed: true } }, (host) =>
        host.write(containerEngine).volumes.remove(name),
      )
    }),
})
