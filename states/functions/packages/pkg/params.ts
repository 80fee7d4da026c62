import { defaulted, optional, required } from '../../../../shared/data/params/params.ts'
import { flag, text } from '../../../../shared/data/params/types.ts'

export const NAME = { name: required(text, 'The package, unless `pkgs` is given.') }

export const LOOKUP = {
  refresh: optional(
    flag,
    'Whether to refresh the index first. By default, the first state of a run that needs it does.',
  ),
  resolve_capabilities: defaulted(flag, false, 'Let a name stand for the package that provides it.'),
  skip_suggestions: defaulted(flag, false, 'Has no effect: names are not checked before installing.'),
}
