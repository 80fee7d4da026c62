import { builtIn } from '../api/catalog.ts'
import type { ExecutionFunction } from '../api/function.ts'

export const settingFunctions = builtIn<ExecutionFunction>({
  aliases: () => import('./aliases/aliases.ts'),
  hosts: () => import('./hosts/hosts.ts'),
  iptables: () => import('./iptables/iptables.ts'),
  kmod: () => import('./kmod/kmod.ts'),
  locale: () => import('./locale/locale.ts'),
  mount: () => import('./mounts/mount.ts'),
  sysctl: () => import('./sysctl/sysctl.ts'),
  timezone: () => import('./timezone/timezone.ts'),
})
