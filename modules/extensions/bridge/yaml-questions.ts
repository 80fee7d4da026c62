// Python's `salt.utils.yaml`, which needs no job to work for.

import { bind } from '../../../shared/data/params/bind.ts'
import { defaulted, optional } from '../../../shared/data/params/params.ts'
import { anything, dict, flag, integer, text } from '../../../shared/data/params/types.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { type DumpOptions, dumpYaml } from '../../../shared/data/yaml/dump.ts'
import { loadYaml } from '../../../shared/data/yaml/load.ts'
import { field } from './wire.ts'

const DUMP = {
  name: 'salt.utils.yaml.safe_dump',
  params: {
    default_flow_style: optional(flag, 'Brackets or blocks'),
    indent: optional(integer, 'Spaces for each level'),
    width: optional(integer, 'Where lines wrap'),
    allow_unicode: defaulted(flag, true, 'Whether text beyond ASCII is left unescaped'),
    sort_keys: optional(flag, 'Whether keys are sorted'),
    explicit_start: optional(flag, 'Whether the document starts with ---'),
  },
}

function dumpOptions(options: Dict): DumpOptions {
  const given = bind(DUMP, [], options)
  return {
    flowStyle: given.default_flow_style ?? null,
    indent: given.indent,
    width: given.width,
    allowUnicode: given.allow_unicode,
    sortKeys: given.sort_keys,
    explicitStart: given.explicit_start,
  }
}

export function aboutYaml(question: 'load_yaml' | 'dump_yaml', details: Dict): Value {
  if (question === 'load_yaml') return loadYaml(field(details, 'text', text))
  return dumpYaml(field(details, 'data', anything), dumpOptions(field(details, 'options', dict)))
}
