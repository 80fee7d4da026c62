import { createHash } from 'node:crypto'
import { BRINE_VERSION, SALT_VERSION } from '../../shared/base/version.ts'
import { text } from '../../shared/data/params/types.ts'
import { isTruthy } from '../../shared/data/values/compare.ts'
import { fromPlain, type Plain } from '../../shared/data/values/convert.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { distributionGrains } from './distribution.ts'
import { hardwareGrains } from './hardware.ts'
import { networkGrains } from './network.ts'
import { kernelGrains, processGrains, systemdGrain } from './system.ts'
import { SystemFiles } from './system-files.ts'

/** Some of the core grains. One that is undefined does not apply to this host. */
export type Grains = { readonly [name: string]: Plain | undefined }

/** The facts that every minion reports. Reads the options `id`, `master`, `data_dir` and `enable_fqdns_grains`. */
export async function collectCoreGrains(opts: Dict, files = new SystemFiles()): Promise<Dict> {
  const [systemd, network, local] = await Promise.all([
    systemdGrain(),
    networkGrains(files, isTruthy(opts.get('enable_fqdns_grains')), text.read(opts.get('data_dir') ?? null)),
    localGrains(opts, files),
  ])
  const grains = new Dict()
  for (const [name, value] of Object.entries({ ...local, ...network, systemd }))
    if (value !== undefined) grains.set(name, fromPlain(value))
  return grains
}

function localGrains(opts: Dict, files: SystemFiles): Grains {
  const id = str(opts.get('id') ?? '')
  const distribution = distributionGrains(files)
  return {
    id,
    master: opts.get('master') ?? '',
    server_id: createHash('sha256').update(id).digest().readUInt32BE(28) % 2 ** 31,
    saltversion: SALT_VERSION.join('.'),
    saltversioninfo: [...SALT_VERSION],
    brineversion: BRINE_VERSION,
    ...distribution,
    ...kernelGrains(files, distribution.os_family),
    ...hardwareGrains(files),
    ...processGrains(files),
  }
}
