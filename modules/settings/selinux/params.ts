import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { type Args, optional, required } from '../../../shared/data/params/params.ts'
import { flag, oneOf, refine, text, type ValueType } from '../../../shared/data/params/types.ts'
import { line, word } from '../../api/argument-types.ts'

export type Mode = 'Enforcing' | 'Permissive' | 'Disabled'

export const mode = refine(text, 'enforcing, permissive or disabled', (written): Mode | undefined => {
  if (/^(e.*|1|on|true)$/i.test(written)) return 'Enforcing'
  if (/^(p.*|0|off|false)$/i.test(written)) return 'Permissive'
  return /^d/i.test(written) ? 'Disabled' : undefined
})

export const onOrOff: ValueType<'on' | 'off'> = {
  label: 'on or off',
  read(value) {
    const isOn = value === '1' || value === '0' ? value === '1' : value === '' ? undefined : flag.read(value)
    if (isOn === undefined) return undefined
    return isOn ? 'on' : 'off'
  },
}

export const FILE_TYPES = {
  a: 'all files',
  f: 'regular file',
  d: 'directory',
  c: 'character device',
  b: 'block device',
  s: 'socket',
  l: 'symbolic link',
  p: 'named pipe',
} as const

export const fileType = oneOf('a', 'f', 'd', 'c', 'b', 's', 'l', 'p')
export const FILE_TYPE_DOC = 'The kind of file, as in `semanage fcontext --ftype`: `a` is for all.'

export const FILE_CONTEXT = {
  name: required(line, 'A regular expression for paths, such as `/srv/www(/.*)?`.'),
  filetype: optional(fileType, FILE_TYPE_DOC),
  sel_type: optional(word, 'The type.'),
  sel_user: optional(word, 'The SELinux user.'),
  sel_level: optional(word, 'The MLS range.'),
}

export type FileContextArgs = Args<typeof FILE_CONTEXT>

export const PORT = {
  name: required(text, 'Such as `tcp/8080` or `udp/5000-5010`. Any other name needs `protocol` and `port`.'),
  sel_type: optional(word, 'The type.'),
  protocol: optional(word, 'Such as `tcp`.'),
  port: optional(word, 'A port or range.'),
}

export const PORT_RANGE = { sel_range: optional(word, 'The MLS range.') }

export interface Port {
  readonly protocol: string
  readonly port: string
}

export function portOf(args: Omit<Args<typeof PORT>, 'sel_type'>): Port {
  for (const written of [args.name, `${args.protocol}/${args.port}`]) {
    const [, protocol, port] = /^(tcp|udp|sctp|dccp)\/(\d+(?:-\d+)?)$/.exec(written) ?? []
    if (protocol && port) return { protocol, port }
  }
  throw new BrineError('invalid', `'${args.name}' is not like tcp/8080, and there is no valid 'protocol' and 'port'`)
}
