import { defaulted, required } from '../../../shared/data/params/params.ts'
import { flag, mapOf, text } from '../../../shared/data/params/types.ts'
import { word } from '../../api/argument-types.ts'
import { needing } from '../../process/needing.ts'
import { fits, selinux } from './backend.ts'
import { FILE_CONTEXT, FILE_TYPE_DOC, FILE_TYPES, fileType, mode, onOrOff, PORT, PORT_RANGE, portOf } from './params.ts'

const defineFunction = needing('semanage')

const BOOLEAN = required(word, 'The boolean.')
const PERSIST = defaulted(flag, false, 'Also after a reboot.')
const PATH = { name: required(text, 'The path.'), recursive: defaulted(flag, false, 'With all that is below it.') }

/** Salt gives what `cmd.run_all` does. A failure is an error here. */
const ran = (stdout: string) => ({ retcode: 0, stdout, stderr: '' })

export const getenforce = defineFunction({
  name: 'selinux.getenforce',
  summary: 'Give the mode that SELinux is in.',
  effect: 'reads',
  params: {},
  run: (_args, context) => context.use(selinux).read.runningMode(),
})

export const getconfig = defineFunction({
  name: 'selinux.getconfig',
  summary: 'Give the mode that SELinux will be in after a reboot.',
  effect: 'reads',
  params: {},
  run: async (_args, context) => (await context.use(selinux).read.configuredMode()) ?? null,
})

export const setenforce = defineFunction({
  name: 'selinux.setenforce',
  summary: 'Set the mode, now and for the next boot, and give the one that SELinux is then in.',
  effect: 'writes',
  params: { mode: required(mode, 'The mode.') },
  async run(args, context) {
    const { read, write } = context.use(selinux)
    await write.setMode(args.mode)
    return read.runningMode()
  },
})

export const listSebool = defineFunction({
  name: 'selinux.list_sebool',
  summary: 'Give the `State`, `Default` and `Description` of every boolean.',
  effect: 'reads',
  params: {},
  run: (_args, context) => context.use(selinux).read.booleans(),
})

export const getsebool = defineFunction({
  name: 'selinux.getsebool',
  summary: 'Give the `State`, `Default` and `Description` of a boolean, or an empty dict.',
  effect: 'reads',
  params: { boolean: BOOLEAN },
  run: async ({ boolean }, context) => (await context.use(selinux).read.booleans()).get(boolean) ?? {},
})

export const setsebool = defineFunction({
  name: 'selinux.setsebool',
  summary: 'Set a boolean.',
  effect: 'writes',
  params: { boolean: BOOLEAN, value: required(onOrOff, 'Its value.'), persist: PERSIST },
  async run({ boolean, value, persist }, context) {
    await context.use(selinux).write.setBooleans(new Map([[boolean, value]]), persist)
    return true
  },
})

export const setsebools = defineFunction({
  name: 'selinux.setsebools',
  summary: 'Set several booleans at once.',
  effect: 'writes',
  params: { pairs: required(mapOf(onOrOff), 'Their values by name.'), persist: PERSIST },
  async run({ pairs, persist }, context) {
    await context.use(selinux).write.setBooleans(pairs, persist)
    return true
  },
})

export const filetypeIdToString = defineFunction({
  name: 'selinux.filetype_id_to_string',
  summary: 'Give the words by which `semanage` lists a kind of file.',
  effect: 'pure',
  params: { filetype: defaulted(fileType, 'a', FILE_TYPE_DOC) },
  run: ({ filetype }) => FILE_TYPES[filetype],
})

export const fcontextGetPolicy = defineFunction({
  name: 'selinux.fcontext_get_policy',
  summary: 'Give the file context that has exactly this expression and fits the other arguments, or None.',
  effect: 'reads',
  params: FILE_CONTEXT,
  async run(args, context) {
    const found = await context.use(selinux).read.fileContext(args)
    return found && fits(found, args) ? found : null
  },
})

export const fcontextAddPolicy = defineFunction({
  name: 'selinux.fcontext_add_policy',
  summary: 'Add a file context, or change the one with this expression. No file is relabelled.',
  effect: 'writes',
  params: FILE_CONTEXT,
  run: (args, context) => context.use(selinux).write.putFileContext(args).then(ran),
})

export const fcontextDeletePolicy = defineFunction({
  name: 'selinux.fcontext_delete_policy',
  summary: 'Delete a file context that was added on this host.',
  effect: 'writes',
  params: FILE_CONTEXT,
  run: (args, context) => context.use(selinux).write.deleteFileContext(args).then(ran),
})

export const fcontextPolicyIsApplied = defineFunction({
  name: 'selinux.fcontext_policy_is_applied',
  summary: 'Give what `restorecon` would relabel: empty text if nothing.',
  effect: 'reads',
  params: PATH,
  run: async ({ name, recursive }, context) =>
    (await context.use(selinux).read.wrongLabelsText(name, recursive)).trimEnd(),
})

export const fcontextApplyPolicy = defineFunction({
  name: 'selinux.fcontext_apply_policy',
  summary: 'Give files the labels that the policy has for them, and list the `changes`.',
  effect: 'writes',
  params: PATH,
  run: async ({ name, recursive }, context) => ({
    retcode: 0,
    changes: await context.use(selinux).write.relabel(name, recursive),
  }),
})

export const portGetPolicy = defineFunction({
  name: 'selinux.port_get_policy',
  summary: 'Give the type that names exactly this port or range, with all its ports, or None.',
  effect: 'reads',
  params: PORT,
  async run(args, context) {
    const found = await context.use(selinux).read.portType(portOf(args))
    return found && found.sel_type === (args.sel_type ?? found.sel_type) ? found : null
  },
})

export const portAddPolicy = defineFunction({
  name: 'selinux.port_add_policy',
  summary: 'Give a port a type.',
  effect: 'writes',
  params: { ...PORT, sel_type: required(word, 'The type.'), ...PORT_RANGE },
  examples: ['selinux.port_add_policy tcp/8080 http_port_t'],
  run: (args, context) => context.use(selinux).write.putPort(portOf(args), args.sel_type, args.sel_range).then(ran),
})

export const portDeletePolicy = defineFunction({
  name: 'selinux.port_delete_policy',
  summary: 'Take away the type that a port was given on this host.',
  effect: 'writes',
  params: { name: PORT.name, protocol: PORT.protocol, port: PORT.port },
  run: (args, context) => context.use(selinux).write.deletePort(portOf(args)).then(ran),
})
