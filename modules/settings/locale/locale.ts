import { required } from '../../../shared/data/params/params.ts'
import { defineFunction } from '../../api/function.ts'
import { localeName, locales } from './backend.ts'

const LOCALE = { locale: required(localeName, 'The locale.') }

export const listAvail = defineFunction({
  name: 'locale.list_avail',
  summary: 'List the locales that are installed.',
  effect: 'reads',
  params: {},
  run: async (_args, context) => [...(await context.use(locales).read.list())],
})

export const avail = defineFunction({
  name: 'locale.avail',
  summary: 'Tell whether a locale is installed.',
  effect: 'reads',
  params: LOCALE,
  run: ({ locale }, context) => context.use(locales).read.isInstalled(locale),
})

export const getLocale = defineFunction({
  name: 'locale.get_locale',
  summary: "Give the system's locale.",
  effect: 'reads',
  params: {},
  run: (_args, context) => context.use(locales).read.current(),
})

export const setLocale = defineFunction({
  name: 'locale.set_locale',
  summary: "Set the system's locale.",
  effect: 'writes',
  params: LOCALE,
  async run({ locale }, context) {
    await context.use(locales).write.set(locale)
    return true
  },
})

export const genLocale = defineFunction({
  name: 'locale.gen_locale',
  summary: 'Generate a locale.',
  effect: 'writes',
  params: LOCALE,
  unsupported: ['verbose'],
  async run({ locale }, context) {
    await context.use(locales).write.generate(locale)
    return true
  },
})
