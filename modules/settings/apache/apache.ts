import { required } from '../../../shared/data/params/params.ts'
import { needing } from '../../process/needing.ts'
import { runChecked } from '../../process/run-tool.ts'
import { type ApacheKind, apache, apacheName } from './backend.ts'

const defineFunction = needing('apache2ctl')

const TITLES = { mod: 'Mod', conf: 'Conf', site: 'Site' }
const NOUNS = { mod: 'module', conf: 'configuration file', site: 'site' }

/** Salt names the argument after the kind. */
const paramsOf = (kind: ApacheKind) => ({ [kind]: required(apacheName, `The ${NOUNS[kind]}.`) })

function checking(kind: ApacheKind) {
  return defineFunction({
    name: `apache.check_${kind}_enabled`,
    summary: `Tell whether a ${NOUNS[kind]} of Debian's Apache is enabled.`,
    effect: 'reads',
    params: paramsOf(kind),
    run: ({ [kind]: name = '' }, context) => context.use(apache).read.isEnabled(kind, name),
  })
}

function switching(kind: ApacheKind, on: boolean) {
  const [verb, title] = [on ? 'Enable' : 'Disable', TITLES[kind]]
  return defineFunction({
    name: `apache.a2${on ? 'en' : 'dis'}${kind}`,
    summary: `${verb} a ${NOUNS[kind]} of Debian's Apache. It does not reload the server.`,
    effect: 'writes',
    params: paramsOf(kind),
    async run({ [kind]: name = '' }, context) {
      await context.use(apache).write.setEnabled(kind, name, on)
      return { Name: `Apache2 ${verb} ${title}`, [title]: name, Status: `${title} ${name} ${verb.toLowerCase()}d` }
    },
  })
}

export const checkMod = checking('mod')
export const checkConf = checking('conf')
export const checkSite = checking('site')
export const enableMod = switching('mod', true)
export const enableConf = switching('conf', true)
export const enableSite = switching('site', true)
export const disableMod = switching('mod', false)
export const disableConf = switching('conf', false)
export const disableSite = switching('site', false)

export const version = defineFunction({
  name: 'apache.version',
  summary: "Give the version of Debian's Apache, such as `Apache/2.4.62 (Debian)`.",
  effect: 'reads',
  params: {},
  run: async () => /: (.*)/.exec(await runChecked(['apache2ctl', '-v']))?.[1],
})
