import { line } from '../../../modules/api/argument-types.ts'
import { kernelParameters, SYSCTL_PARAMS } from '../../../modules/settings/sysctl/backend.ts'
import { required } from '../../../shared/data/params/params.ts'
import { anything, readAs } from '../../../shared/data/params/types.ts'
import { blocked, converged, planWrite } from '../../api/plan.ts'
import { defineState } from '../../api/state.ts'

export const present = defineState({
  name: 'sysctl.present',
  summary: 'Keep a kernel parameter set, now and at every boot.',
  params: { ...SYSCTL_PARAMS, value: required(anything, 'Its value: a number, or text on one line.') },
  examples: ['vm.swappiness: {sysctl.present: [{value: 10}]}'],
  async plan({ name, value: given, config }, probe) {
    const read = probe.read(kernelParameters)
    const value = readAs(line, given, "argument 'value' of sysctl.present")
    const changes = new Map([[name, given]])
    if (!read.exists(name)) return blocked(`Failed to set ${name} to ${value}: sysctl ${name} does not exist`, changes)
    if (await read.isPersisted(name, value, config)) return converged(`Sysctl value ${name} = ${value} is already set`)
    return planWrite(
      {
        comment: `Sysctl option ${name} set to be changed to ${value}`,
        done: `Updated sysctl value ${name} = ${value}`,
        changes,
      },
      (host) => host.write(kernelParameters).persist(name, value, config),
    )
  },
})
