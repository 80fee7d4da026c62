import { defaulted, optional, required } from '../../shared/data/params/params.ts'
import { flag, text } from '../../shared/data/params/types.ts'

export const SERVICE = {
  name: required(text, 'The unit. Without a type such as `.timer`, it is a `.service`.'),
}

export const SIGNATURE = {
  sig: optional(text, 'Has no effect: systemd knows whether a service runs.'),
}

export const NO_BLOCK = {
  no_block: defaulted(flag, false, 'Queue the job, and do not wait for it to finish.'),
}

export const UNMASK = {
  unmask: defaulted(flag, false, 'First remove a lasting mask.'),
  unmask_runtime: defaulted(flag, false, 'First remove a mask that lasts until the next boot.'),
}

export const RUNTIME = {
  runtime: defaulted(flag, false, 'Mean the mask that lasts until the next boot.'),
}
