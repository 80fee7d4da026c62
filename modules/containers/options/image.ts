import { defaulted, optional } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import { settings } from './forms.ts'

export const INSECURE_REGISTRY = defaulted(flag, false, "Has no effect: the engine's own configuration decides that.")

export const BUILD_PARAMS = {
  cache: defaulted(flag, true, 'Reuses the layers of earlier builds.'),
  rm: defaulted(flag, true, 'Removes the containers in which the steps ran.'),
  dockerfile: optional(text, 'The Dockerfile, within the context.'),
  buildargs: optional(settings, "Values for the Dockerfile's `ARG` lines."),
}
