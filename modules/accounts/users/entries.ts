export const GECOS_FIELDS = ['fullname', 'roomnumber', 'workphone', 'homephone', 'other'] as const

export type Gecos = Record<(typeof GECOS_FIELDS)[number], string>

export type User = Gecos & { name: string; passwd: string; uid: number; gid: number; home: string; shell: string }

export type Group = { name: string; passwd: string; gid: number; members: string[] }

/** In days; -1 for a field that is empty. */
export type Ageing = Record<'lstchg' | 'min' | 'max' | 'warn' | 'inact' | 'expire', number>

export type Shadow = Ageing & { name: string; passwd: string }

export function parseUser(line: string): User {
  const [name = '', passwd = '', uid, gid, gecos = '', home = '', shell = ''] = line.split(':')
  const [fullname = '', roomnumber = '', workphone = '', homephone = '', ...other] = gecos.split(',')
  const described = { fullname, roomnumber, workphone, homephone, other: other.join(',') }
  return { gid: Number(gid), home, name, passwd, shell, uid: Number(uid), ...described }
}

/** The fields of `wanted`, and for those that it leaves out, the ones of `current`. */
export function formatGecos(wanted: Partial<Gecos>, current?: Gecos): string {
  const fields = GECOS_FIELDS.map((name) => wanted[name] ?? current?.[name] ?? '')
  return fields.slice(0, fields.findLastIndex(Boolean) + 1).join(',')
}

export function parseGroup(line: string): Group {
  const [name = '', passwd = '', gid, members = ''] = line.split(':')
  return { name, passwd, gid: Number(gid), members: members.split(',').filter(Boolean) }
}

export function parseShadow(line: string): Shadow {
  const [name = '', passwd = '', ...numbers] = line.split(':')
  const [lstchg = -1, min = -1, max = -1, warn = -1, inact = -1, expire = -1] = numbers.map((days) =>
    Number(days || -1),
  )
  return { name, passwd, lstchg, min, max, warn, inact, expire }
}
