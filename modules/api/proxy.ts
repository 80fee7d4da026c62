import { proxyIn } from '../../shared/config/proxy-options.ts'
import type { HttpProxy } from '../../shared/system/http/proxy.ts'
import type { Context } from './context.ts'

/** The proxy through which functions and states reach the web, if there is one. */
export function configuredProxy({ environment }: Context): HttpProxy | undefined {
  return proxyIn(environment.privateOpts ?? environment.opts)
}
