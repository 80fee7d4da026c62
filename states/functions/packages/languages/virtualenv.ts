import { withoutCredentials } from '../../../../modules/packages/credentials.ts'
import { python } from '../../../../modules/packages/python/backend.ts'
import {
  CONNECTION,
  INDEX,
  INSTALLATION,
  type Installation,
  PYTHON,
  requirementList,
  VIRTUALENV,
} from '../../../../modules/packages/python/params.ts'
import { type Args, optional, required } from '../../../../shared/data/params/params.ts'
import { text } from '../../../../shared/data/params/types.ts'
import { change, converged, whenReachable } from '../../../api/plan.ts'
import { defineState } from '../../../api/state.ts'
import { findPending, pin, runPip } from './pip-work.ts'

const PARAMS = {
  name: required(text, 'Its folder.'),
  ...VIRTUALENV,
  requirements: INSTALLATION.requirements,
  pip_pkgs: optional(requirementList, 'Requirements to install in it.'),
  cwd: PYTHON.cwd,
  env_vars: PYTHON.env_vars,
  use_vt: PYTHON.use_vt,
  proxy: CONNECTION.proxy,
  ...INDEX,
  pip_upgrade: INSTALLATION.upgrade,
  pip_ignore_installed: INSTALLATION.ignore_installed,
  pip_exists_action: INSTALLATION.exists_action,
  pip_no_cache_dir: INSTALLATION.no_cache_dir,
  pip_cache_dir: INSTALLATION.cache_dir,
}

export const managed = defineState({
  name: 'virtualenv.managed',
  summary: 'Keep a virtual environment for Python, with packages in it.',
  params: PARAMS,
  unsupported: ['pip_download', 'pip_download_cache', 'process_dependency_links'],
  examples: ["/srv/app/venv: {virtualenv.managed: [{requirements: 'salt://app/requirements.txt'}]}"],

  plan: (args, probe) =>
    whenReachable(async () => {
      const { name, pip_pkgs = [], requirements = [] } = args
      const read = probe.read(python)
      const options = pipOptions(args, probe.origin.saltenv)
      const exists = read.isVirtualenv(name)
      const create = !exists || args.clear
      const everything = [...pip_pkgs, ...requirements].map(withoutCredentials)
      const pending = create || everything.length === 0 ? everything : await findPending(pip_pkgs, options, probe)
      if (!create && pending.length === 0) return converged('virtualenv exists')

      const verb = create ? (exists ? 'cleared' : 'created') : 'updated'
      return change({
        comment: `Virtualenv ${name} is set to be ${verb}`,
        changes: {
          new: create ? name : undefined,
          packages: pending.length > 0 ? { new: pending, old: '' } : undefined,
        },
        async apply(host) {
          if (create) await host.write(python).createVirtualenv(name, args)
          const { added = [], removed = [], error } = pending.length > 0 ? await runPip(pip_pkgs, options, host) : {}
          const [newPins, oldPins] = [added, removed].map((list) => (list.length > 0 ? list.map(pin) : ''))
          return {
            comment: error ?? `Virtualenv ${name} was ${verb}`,
            failed: error !== undefined,
            changes: {
              new: create ? await read.pythonVersion(name, args.user) : undefined,
              packages: newPins || oldPins ? { new: newPins, old: oldPins } : undefined,
            },
          }
        },
      })
    }),
})

function pipOptions(args: Args<typeof PARAMS>, saltenv: string): Installation {
  return {
    ...args,
    saltenv,
    bin_env: args.name,
    upgrade: args.pip_upgrade,
    ignore_installed: args.pip_ignore_installed,
    exists_action: args.pip_exists_action,
    no_cache_dir: args.pip_no_cache_dir,
    cache_dir: args.pip_cache_dir,
  }
}
