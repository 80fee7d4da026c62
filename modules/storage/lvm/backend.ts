import { nonBlankLines } from '../../../shared/base/text/lines.ts'
import type { Args } from '../../../shared/data/params/params.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import { defineBackend } from '../../api/backend.ts'
import { hostFiles } from '../../files/backend.ts'
import { runChecked } from '../../process/run-tool.ts'
import { flagsFor, type LOGICAL_VOLUME, type Size, sizeFlag } from './params.ts'

const lvm = (...args: string[]) => runChecked(['lvm', ...args], { env: { LVM_SUPPRESS_FD_WARNINGS: '1' } })

/** Without this, LVM finds no terminal to ask on, and takes the answer to be no. */
const yes = (force: boolean) => (force ? ['--yes'] : [])

/** Always of all volumes: asked for one, LVM fails alike whether that is missing or cannot be read. */
async function report(program: string, ...fields: string[]): Promise<string[][]> {
  const output = await lvm(program, '--noheadings', '--units=b', '--nosuffix', '--separator=|', `--options=${fields}`)
  return nonBlankLines(output).map((line) => line.trim().split('|'))
}

/** Salt's names for the columns of `pvdisplay -c` and its kin. */
const COLUMNS = {
  pv: 'Physical Volume Device|Volume Group Name|Physical Volume Size (kB)|Internal Physical Volume Number|Physical Volume Status|Physical Volume (not) Allocatable|Current Logical Volumes Here|Physical Extent Size (kB)|Total Physical Extents|Free Physical Extents|Allocated Physical Extents',
  vg: 'Volume Group Name|Volume Group Access|Volume Group Status|Internal Volume Group Number|Maximum Logical Volumes|Current Logical Volumes|Open Logical Volumes|Maximum Logical Volume Size|Maximum Physical Volumes|Current Physical Volumes|Actual Physical Volumes|Volume Group Size (kB)|Physical Extent Size (kB)|Total Physical Extents|Allocated Physical Extents|Free Physical Extents|UUID',
  lv: 'Logical Volume Name|Volume Group Name|Logical Volume Access|Logical Volume Status|Internal Logical Volume Number|Open Logical Volumes|Logical Volume Size|Current Logical Extents Associated|Allocated Logical Extents|Allocation Policy|Read Ahead Sectors|Major Device Number|Minor Device Number',
}

export type Kind = keyof typeof COLUMNS

async function display(kind: Kind, isWanted: (name: string) => boolean) {
  const columns = COLUMNS[kind].split('|')
  const rows = nonBlankLines(await lvm(`${kind}display`, '--colon')).map((line) => line.trim().split(':'))
  const wanted = rows.filter((row) => row.length >= columns.length && isWanted(row[0] ?? ''))
  return new Map(
    wanted.map((row) => [row[0] ?? '', new Map(columns.map((column, index) => [column, row[index] ?? '']))]),
  )
}

/** What Salt gives for a new group or volume. */
async function created(kind: Kind, name: string, said: string) {
  return { ...Object.fromEntries(await display(kind, (each) => each === name)), [`Output from ${kind}create`]: said }
}

export type NewVolume = Args<typeof LOGICAL_VOLUME> & { readonly options: Dict }

/** A thin volume's `vgname` has its pool after a slash. */
export const groupIn = (vgname: string) => vgname.replace(/\/.*/, '')

export function creationFlags(name: string, vgname: string, volume: NewVolume): string[] {
  const { snapshot, thinvolume, thinpool, pv, force, options } = volume
  return [
    ...(thinpool ? [`--thinpool=${name}`] : [`--name=${name}`]),
    ...(thinvolume ? ['--thin'] : []),
    sizeFlag(volume, thinvolume ? 'virtualsize' : 'size'),
    ...flagsFor('lvcreate', options),
    ...yes(force),
    ...(snapshot ? ['--snapshot', '--', `${vgname}/${snapshot}`] : ['--', vgname]),
    ...pv.split(/[\s,]+/).filter(Boolean),
  ]
}

export const volumes = defineBackend((context) => {
  const files = context.use(hostFiles).read
  const isSameDevice = (a: string, b: string) => files.realpath(a) === files.realpath(b)
  return {
    read: {
      version: () => lvm('version'),
      display,
      isSameDevice,
      /** '' for a physical volume that is in no group, and undefined for a device that is none. */
      groupOf: async (device: string) =>
        (await report('pvs', 'pv_name', 'vg_name')).find(([name = '']) => isSameDevice(name, device))?.[1],
      hasGroup: async (group: string) => (await report('vgs', 'vg_name')).some(([name]) => name === group),
      async volume(group: string, name: string) {
        const segments = await report('lvs', 'vg_name', 'lv_name', 'lv_size', 'vg_extent_size', 'data_stripes')
        const [, , bytes, extentBytes, stripes] = segments.findLast((row) => row[0] === group && row[1] === name) ?? []
        if (bytes === undefined) return undefined
        return {
          extents: Number(bytes) / Number(extentBytes),
          extentBytes: Number(extentBytes),
          stripes: Number(stripes) || 1,
        }
      },
    },
    write: {
      createPhysical: (devices: readonly string[], force: boolean, options: Dict) =>
        lvm('pvcreate', ...yes(force), ...flagsFor('pvcreate', options), ...devices),
      removePhysical: (devices: readonly string[]) => lvm('pvremove', ...devices),
      resizePhysical: (devices: readonly string[]) => lvm('pvresize', ...devices),
      async createGroup(name: string, devices: readonly string[], force: boolean, options: Dict) {
        await lvm('vgcreate', ...yes(force), ...flagsFor('vgcreate', options), name, ...devices)
        return created('vg', name, `Volume group "${name}" successfully created`)
      },
      extendGroup: (name: string, devices: readonly string[], force: boolean) =>
        lvm('vgextend', ...yes(force), name, ...devices),
      removeGroup: (name: string, force: boolean) => lvm('vgremove', ...yes(force), name),
      async createVolume(name: string, vgname: string, volume: NewVolume) {
        await lvm('lvcreate', ...creationFlags(name, vgname, volume))
        return created('lv', `/dev/${groupIn(vgname)}/${name}`, `Logical volume "${name}" created.`)
      },
      resizeVolume: (
        program: 'lvresize' | 'lvextend',
        path: string,
        how: Size & { force: boolean; resizefs: boolean },
      ) =>
        lvm(
          program,
          sizeFlag(how),
          ...(how.force ? ['--force', '--yes'] : []),
          ...(how.resizefs ? ['--resizefs'] : []),
          path,
        ),
      removeVolume: (group: string, name: string, force: boolean) => lvm('lvremove', ...yes(force), `${group}/${name}`),
    },
  }
})
