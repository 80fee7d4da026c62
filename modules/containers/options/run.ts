import { defaulted, optional } from '../../../shared/data/params/params.ts'
import { flag } from '../../../shared/data/params/types.ts'
import { CONTAINER_PARAMS } from './container.ts'
import { attachments } from './network.ts'

/** What `docker.run_container` and `docker_container.run` both take. */
export const RUN_PARAMS = {
  bg: defaulted(flag, false, 'Does not wait for it to end.'),
  replace: defaulted(flag, false, 'First removes a stopped container of that name.'),
  force: defaulted(flag, false, 'With `replace`, removes a running one too.'),
  networks: optional(attachments, 'More networks to join, each with its `aliases`, `ipv4_address` and so on.'),
  ...CONTAINER_PARAMS,
}
