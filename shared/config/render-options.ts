import { defaulted, optional, type Params } from '../data/params/params.ts'
import { dict, flag, text } from '../data/params/types.ts'
import { Dict } from '../data/values/dict.ts'

/** The options of templates and renderers. */
export const RENDER_OPTIONS = {
  renderer: defaulted(text, 'jinja|yaml', 'The renderers for an SLS file that has no `#!` line.'),
  jinja_env: defaulted(dict, new Dict(), "Jinja's syntax options for templates other than SLS files."),
  jinja_sls_env: defaulted(dict, new Dict(), "Jinja's syntax options for SLS files."),
  jinja_trim_blocks: defaulted(flag, false, 'Sets `trim_blocks` for every template.'),
  jinja_lstrip_blocks: defaulted(flag, false, 'Sets `lstrip_blocks` for every template.'),
  allow_undefined: defaulted(flag, false, 'Let an undefined name print as nothing, rather than fail the template.'),
  gpg_keydir: optional(text, 'The keyring of the `gpg` renderer: `gpgkeys` in the configuration folder unless set.'),
} satisfies Params
