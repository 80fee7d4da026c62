import type { Grains } from './collect.ts'
import type { SystemFiles } from './system-files.ts'

const DMI_FILES = {
  biosversion: 'bios_version',
  biosvendor: 'bios_vendor',
  biosreleasedate: 'bios_date',
  productname: 'product_name',
  manufacturer: 'sys_vendor',
  boardname: 'board_name',
  serialnumber: 'product_serial',
  uuid: 'product_uuid',
}

/** The `virtual` grain by what the firmware calls its vendor and product. The first that fits counts. */
const HYPERVISORS: readonly (readonly [RegExp, string])[] = [
  [/VMware/, 'VMware'],
  [/VirtualBox|innotek/, 'VirtualBox'],
  [/Microsoft.*Virtual Machine/, 'VirtualPC'],
  [/Parallels/, 'Parallels'],
  [/Xen/, 'xen'],
  [/Google/, 'gce'],
  [/Amazon EC2/, 'Nitro'],
  [/BHYVE/, 'bhyve'],
]

const GPU_VENDORS = new Map(
  Object.entries({
    '0x10de': 'nvidia',
    '0x1002': 'amd',
    '0x8086': 'intel',
    '0x1013': 'cirrus logic',
    '0x15ad': 'vmware',
    '0x102b': 'matrox',
    '0x1a03': 'aspeed',
  }),
)

export function hardwareGrains(files: SystemFiles): Grains {
  const cpu = cpuGrains(files)
  const dmi = Object.fromEntries(
    Object.entries(DMI_FILES).map(([grain, file]) => [grain, files.text(`/sys/class/dmi/id/${file}`)]),
  )
  const memory = new Map(files.fields('/proc/meminfo'))
  const mebibytes = (field: string): number => Math.floor(Number.parseInt(memory.get(field) ?? '0', 10) / 1024)
  return {
    ...cpu,
    mem_total: mebibytes('MemTotal'),
    swap_total: mebibytes('SwapTotal'),
    ...dmi,
    ...(containerGrains(files) ?? machineGrains(files, `${dmi.manufacturer} ${dmi.productname}`, cpu.cpu_flags)),
    ...diskGrains(files),
    ...gpuGrains(files),
    efi: files.exists('/sys/firmware/efi'),
    'efi-secure-boot': hasSecureBoot(files),
  }
}

function cpuGrains(files: SystemFiles): { num_cpus: number; cpu_model: string; cpu_flags: string[] } {
  const fields = files.fields('/proc/cpuinfo')
  const last = new Map(fields)
  return {
    num_cpus: Number(last.get('# processors') ?? fields.filter(([key]) => key === 'processor').length),
    cpu_model: last.get('model name') ?? last.get('cpu') ?? last.get('vendor_id') ?? 'Unknown',
    cpu_flags: (last.get('flags') ?? last.get('Features'))?.match(/\S+/g) ?? [],
  }
}

function containerGrains(files: SystemFiles): Grains | undefined {
  const manager = files.text('/run/systemd/container') ?? files.text('/run/host/container-manager')
  const cgroups = files.text('/proc/1/cgroup') ?? ''
  const container = (subtype?: string): Grains => ({ virtual: 'container', virtual_subtype: subtype })
  if (manager === 'podman' || files.exists('/run/.containerenv')) return container('Podman')
  if (manager?.startsWith('lxc') || cgroups.includes(':/lxc/')) return container('LXC')
  if (manager === undefined && cgroups.includes('kubepods')) return container('kubernetes')
  if (manager === 'docker' || files.exists('/.dockerenv') || /:\/(system\.slice\/)?docker/.test(cgroups))
    return container('Docker')
  return manager === undefined ? undefined : container()
}

function machineGrains(files: SystemFiles, firmware: string, cpuFlags: readonly string[]): Grains {
  const named = HYPERVISORS.find(([pattern]) => pattern.test(firmware))?.[1]
  if (named === 'Nitro') return { virtual: named, virtual_subtype: 'Amazon EC2' }
  if (named !== undefined) return { virtual: named }
  if (files.text('/sys/hypervisor/type') === 'xen') return { virtual: 'xen' }
  const clocks = files.text('/sys/devices/system/clocksource/clocksource0/available_clocksource') ?? ''
  if (clocks.includes('kvm-clock') || /KVM|QEMU|OpenStack/.test(firmware)) return { virtual: 'kvm' }
  return { virtual: cpuFlags.includes('hypervisor') ? 'virtual' : 'physical' }
}

function diskGrains(files: SystemFiles): Grains {
  const devices = files.list('/sys/block').filter((name) => files.exists(`/sys/block/${name}/device`))
  const solid = (name: string): boolean => files.text(`/sys/block/${name}/queue/rotational`) === '0'
  return { disks: devices, ssds: devices.filter(solid) }
}

function gpuGrains(files: SystemFiles): Grains {
  const gpus = files.list('/sys/bus/pci/devices').flatMap((slot) => {
    const read = (name: string): string => files.text(`/sys/bus/pci/devices/${slot}/${name}`) ?? ''
    if (!read('class').startsWith('0x03')) return []
    return [{ vendor: GPU_VENDORS.get(read('vendor')) ?? 'unknown', model: `Device ${read('device').slice(2)}` }]
  })
  return { num_gpus: gpus.length, gpus }
}

/** The variable's last byte is its value; the four before it are attributes. */
function hasSecureBoot(files: SystemFiles): boolean {
  const variable = files.text('/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c')
  return variable?.endsWith('\x01') ?? false
}
