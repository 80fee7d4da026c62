import { localeName, locales } from '../../../modules/settings/locale/backend.ts'
import { required } from '../../../shared/data/params/params.ts'
import { blocked, converged, planWrite } from '../../api/plan.ts'
import { defineState } from '../../api/state.ts'

const LOCALE = { name: required(localeName, 'The locale.') }

export const present = defineState({
  name: 'locale.present',
  summary: 'Keep a locale generated.',
  params: LOCALE,
  examples: ['en_US.UTF-8: locale.present'],
  async plan({ name }, probe) {
    const read = probe.read(locales)
    const changes = { locale: name }
    if (await read.isInstalled(name)) return converged(`Locale ${name} is already present`)
    if (!read.canGenerate(name))
      return blocked(`Failed to generate locale ${name}: this host has no source for it`, changes)
    return planWrite(
      { comment: `Locale ${name} needs to be generated`, done: `Generated locale ${name}`, changes },
      (host) => host.write(locales).generate(name),
    )
  },
})

export const system = defineState({
  name: 'locale.system',
  summary: "Keep the system's locale.",
  params: LOCALE,
  plan({ name }, probe) {
    if (probe.read(locales).current() === name) return converged(`System locale ${name} already set`)
    return planWrite(
      {
        comment: `System locale ${name} needs to be set`,
        done: `Set system locale ${name}`,
        changes: { locale: name },
      },
      (host) => host.write(locales).set(name),
    )
  },
})
