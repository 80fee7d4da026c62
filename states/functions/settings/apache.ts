import { type ApacheKind, apache, apacheName } from '../../../modules/settings/apache/backend.ts'
import { required } from '../../../shared/data/params/params.ts'
import { blocked, converged, planWrite } from '../../api/plan.ts'
import { defineState } from '../../api/state.ts'

function switched(noun: 'module' | 'conf' | 'site', kind: ApacheKind, state: 'enabled' | 'disabled') {
  const on = state === 'enabled'
  return defineState({
    name: `apache_${noun}.${state}`,
    summary: `Keep a ${noun} of Debian's Apache ${state}. A service that watches this reloads it.`,
    params: { name: required(apacheName, `The ${noun}, as \`a2en${kind}\` takes it.`) },
    plan({ name }, probe) {
      const read = probe.read(apache)
      const changes = on ? { old: null, new: name } : { old: name, new: null }
      if (read.isEnabled(kind, name) === on) return converged(`${name} already ${state}.`)
      if (on && !read.isAvailable(kind, name))
        return blocked(`Failed to enable ${name} Apache ${noun}: it is not available in /etc/apache2`, changes)
      return planWrite(
        { comment: `Apache ${noun} ${name} is set to be ${state}.`, done: `Apache ${noun} ${name} ${state}.`, changes },
        (host) => host.write(apache).setEnabled(kind, name, on),
      )
    },
  })
}

export function apacheStates(noun: 'module' | 'conf' | 'site') {
  const kind = noun === 'module' ? 'mod' : noun
  return { enabled: switched(noun, kind, 'enabled'), disabled: switched(noun, kind, 'disabled') }
}
