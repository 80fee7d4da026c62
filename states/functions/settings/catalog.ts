import { builtIn } from '../../../modules/api/catalog.ts'
import type { StateFunction } from '../../api/state.ts'

export const settingStates = builtIn<StateFunction>({
  alias: () => import('./alias.ts'),
  host: () => import('./host.ts'),
  iptables: () => import('./iptables.ts'),
  kmod: () => import('./kmod.ts'),
  locale: () => import('./locale.ts'),
  mount: () => import('./mounts/mount.ts'),
  sysctl: () => import('./sysctl.ts'),
  timezone: () => import('./timezone.ts'),
})
