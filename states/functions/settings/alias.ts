import {
  aliasesFile,
  aliasName,
  aliasTarget,
  listAliases,
  removeAlias,
  setAlias,
} from '../../../modules/settings/aliases/aliases-file.ts'
import { required } from '../../../shared/data/params/params.ts'
import { converged, planWrite } from '../../api/plan.ts'
import { defineState } from '../../api/state.ts'

const ALIAS = { name: required(aliasName, 'The alias.') }

export const present = defineState({
  name: 'alias.present',
  summary: 'Keep a mail alias.',
  params: { ...ALIAS, target: required(aliasTarget, 'Where its mail goes.') },
  examples: ['root: {alias.present: [{target: ops@example.com}]}'],
  async plan({ name, target }, probe) {
    if (listAliases(await probe.read(aliasesFile).text()).get(name) === target)
      return converged(`Alias ${name} already present`)
    return planWrite(
      {
        comment: `Alias ${name} -> ${target} is set to be added`,
        done: `Set email alias ${name} -> ${target}`,
        changes: { alias: name },
      },
      (host) => host.write(aliasesFile).edit((text) => setAlias(text, name, target)),
    )
  },
})

export const absent = defineState({
  name: 'alias.absent',
  summary: 'Keep a mail alias from existing.',
  params: ALIAS,
  async plan({ name }, probe) {
    if (!listAliases(await probe.read(aliasesFile).text()).has(name)) return converged(`Alias ${name} already absent`)
    return planWrite(
      { comment: `Alias ${name} is set to be removed`, done: `Removed alias ${name}`, changes: { alias: name } },
      (host) => host.write(aliasesFile).edit((text) => removeAlias(text, name)),
    )
  },
})
