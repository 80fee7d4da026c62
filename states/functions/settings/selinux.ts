import { word } from '../../../modules/api/argument-types.ts'
import { hostFiles } from '../../../modules/files/backend.ts'
import { fits, selinux } from '../../../modules/settings/selinux/backend.ts'
import {
  FILE_CONTEXT,
  FILE_TYPE_DOC,
  FILE_TYPES,
  fileType,
  mode as modeType,
  onOrOff,
  PORT,
  PORT_RANGE,
  portOf,
} from '../../../modules/settings/selinux/params.ts'
import { defaulted, required } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import { blocked, change, converged, planWrite, refused, whenReachable } from '../../api/plan.ts'
import { defineState } from '../../api/state.ts'

const TYPE = { sel_type: required(word, 'The type.') }
const CONTEXT = { ...FILE_CONTEXT, filetype: defaulted(fileType, 'a', FILE_TYPE_DOC) }

const inPolicy = (name: string) => refused(`"${name}" is defined by the policy itself, and cannot be removed`)

export const mode = defineState({
  name: 'selinux.mode',
  summary: 'Keep SELinux in a mode, now and at every boot. Turning it on or off takes a reboot.',
  params: { name: required(modeType, 'The mode.') },
  examples: ['enforcing: selinux.mode'],
  plan: ({ name: wanted }, probe) =>
    whenReachable(async () => {
      const read = probe.read(selinux)
      const [running, configured] = [await read.runningMode(), await read.configuredMode()]
      const reachable = running === 'Disabled' ? running : wanted === 'Disabled' ? 'Permissive' : wanted
      const failed = running === 'Disabled' && wanted !== 'Disabled'
      const outcome =
        reachable === wanted
          ? `SELinux is in ${wanted} mode`
          : `SELinux is ${reachable}, and will be ${wanted} after a reboot${failed ? '. Relabel the files first' : ''}`
      if (running === reachable && (configured ?? 'Disabled') === wanted) return (failed ? refused : converged)(outcome)
      return change({
        comment: `SELinux mode is set to be changed to ${wanted}`,
        changes: { old: running === wanted ? (configured ?? null) : running, new: wanted },
        async apply(host) {
          await host.write(selinux).setMode(wanted)
          return { comment: outcome, failed }
        },
      })
    }),
})

export const boolean = defineState({
  name: 'selinux.boolean',
  summary: 'Keep a boolean of the policy on or off.',
  params: {
    name: required(word, 'The boolean.'),
    value: required(onOrOff, 'Its value.'),
    persist: defaulted(flag, false, 'Also after a reboot.'),
  },
  examples: ['httpd_can_network_connect: {selinux.boolean: [{value: true}, {persist: true}]}'],
  plan: ({ name, value, persist }, probe) =>
    whenReachable(async () => {
      const current = (await probe.read(selinux).booleans()).get(name)
      if (current === undefined) return blocked(`Boolean ${name} is not available`, { State: { new: value } })
      const savesDefault = persist && current.Default !== value
      if (current.State === value && !savesDefault) return converged('Boolean is in the correct state')
      return planWrite(
        {
          comment: `Boolean ${name} is set to be changed to ${value}`,
          done: `Boolean ${name} has been set to ${value}`,
          changes: {
            State: { old: current.State, new: value },
            Default: savesDefault ? { old: current.Default, new: value } : undefined,
          },
        },
        (host) => host.write(selinux).setBooleans(new Map([[name, value]]), persist),
      )
    }),
})

export const fcontextPolicyPresent = defineState({
  name: 'selinux.fcontext_policy_present',
  summary: 'Keep a file context in the policy. `selinux.fcontext_policy_applied` relabels the files.',
  params: { ...CONTEXT, ...TYPE },
  examples: ["'/srv/www(/.*)?': {selinux.fcontext_policy_present: [{sel_type: httpd_sys_content_t}]}"],
  plan: (args, probe) =>
    whenReachable(async () => {
      const { name, sel_type } = args
      const current = await probe.read(selinux).fileContext(args)
      if (current && fits(current, args)) return converged(`SELinux policy for "${name}" already present`)
      const changes = {
        old: new Map(current && [[name, { sel_type: current.sel_type }]]),
        new: new Map([[name, { filetype: FILE_TYPES[args.filetype], sel_type }]]),
      }
      return planWrite(
        { comment: `SELinux policy for "${name}" would be set`, done: `SELinux policy for "${name}" was set`, changes },
        (host) => host.write(selinux).putFileContext(args),
      )
    }),
})

export const fcontextPolicyAbsent = defineState({
  name: 'selinux.fcontext_policy_absent',
  summary: 'Remove a file context that was added on this host, if it fits the arguments.',
  params: CONTEXT,
  plan: (args, probe) =>
    whenReachable(async () => {
      const { name } = args
      const read = probe.read(selinux)
      const current = await read.fileContext(args)
      if (!current || !fits(current, args)) return converged(`SELinux policy for "${name}" already absent`)
      if (!(await read.fileContext(args, true))) return inPolicy(name)
      return planWrite(
        {
          comment: `SELinux policy for "${name}" would be removed`,
          done: `SELinux policy for "${name}" was removed`,
          changes: { old: new Map([[name, current]]), new: {} },
        },
        (host) => host.write(selinux).deleteFileContext(args),
      )
    }),
})

export const fcontextPolicyApplied = defineState({
  name: 'selinux.fcontext_policy_applied',
  summary: 'Keep files labelled as the policy says.',
  params: { name: required(text, 'The path.'), recursive: defaulted(flag, false, 'With all that is below it.') },
  plan: ({ name, recursive }, probe) =>
    whenReachable(async () => {
      if (probe.read(hostFiles).lstat(name) === undefined) return blocked(`${name} does not exist`)
      const read = probe.read(selinux)
      const changes = await read.wrongLabels(name, recursive)
      if (changes.size === 0) return converged(`SElinux policies are already applied for filespec "${name}"`)
      return change({
        comment: `${name} would be relabelled`,
        changes,
        predict: () => read.wrongLabels(name, recursive, true),
        apply: async (host) => ({
          comment: `${name} was relabelled`,
          changes: await host.write(selinux).relabel(name, recursive),
        }),
      })
    }),
})

export const portPolicyPresent = defineState({
  name: 'selinux.port_policy_present',
  summary: 'Keep a port or range labelled with a type, in place of any other.',
  params: { ...PORT, ...TYPE, ...PORT_RANGE },
  examples: ['tcp/8080: {selinux.port_policy_present: [{sel_type: http_port_t}]}'],
  plan: (args, probe) =>
    whenReachable(async () => {
      const { name, sel_type } = args
      const port = portOf(args)
      const old = (await probe.read(selinux).portType(port))?.sel_type
      if (old === sel_type) return converged(`SELinux policy for "${name}" already present`)
      return planWrite(
        {
          comment: `SELinux policy for "${name}" would be set`,
          done: `SELinux policy for "${name}" was set`,
          changes: { old: old ? { sel_type: old, ...port } : null, new: { sel_type, ...port } },
        },
        (host) => host.write(selinux).putPort(port, sel_type, args.sel_range),
      )
    }),
})

export const portPolicyAbsent = defineState({
  name: 'selinux.port_policy_absent',
  summary: 'Take away the type that a port or range was given on this host: any, or only `sel_type`.',
  params: PORT,
  plan: (args, probe) =>
    whenReachable(async () => {
      const { name } = args
      const [read, port] = [probe.read(selinux), portOf(args)]
      const old = (await read.portType(port))?.sel_type
      if (old === undefined || old !== (args.sel_type ?? old))
        return converged(`SELinux policy for "${name}" already absent`)
      if (!(await read.isLocalPort(port)))
        return args.sel_type ? inPolicy(name) : converged(`"${name}" has only the type that the policy gives it`)
      return planWrite(
        {
          comment: `SELinux policy for "${name}" would be removed`,
          done: `SELinux policy for "${name}" was removed`,
          changes: { old: { sel_type: old, ...port }, new: null },
        },
        (host) => host.write(selinux).deletePort(port),
      )
    }),
})
