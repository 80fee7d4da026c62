import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { bareLines, terminated } from '../../../shared/base/text/lines.ts'
import { refine, text } from '../../../shared/data/params/types.ts'
import { defineBackend } from '../../api/backend.ts'
import { hostFiles } from '../../files/backend.ts'
import { runChecked } from '../../process/run-tool.ts'
import { editText } from '../configured-file.ts'

const LOCALE = /^(\w+)(?:\.([\w-]+))?(@\w+)?(?: ([\w-]+))?$/

export const localeName = refine(text, 'a locale such as en_US.UTF-8', (name) => (LOCALE.test(name) ? name : undefined))

/** glibc takes en_US.UTF-8 and en_US.utf8 for the same. */
function canonical(locale: string): string {
  const [, language = locale, codeset, modifier = ''] = LOCALE.exec(locale.trim()) ?? []
  return `${language}${codeset ? `.${codeset.toLowerCase().replaceAll('-', '')}` : ''}${modifier}`
}

/** An entry that was commented out gets an empty line after it, as it does from Salt. */
export function enableInLocaleGen(listing: string, entry: string): string {
  if (bareLines(listing).some((line) => line.trim() === entry)) return listing
  const enabled = listing.replace(
    new RegExp(String.raw`^\s*#\s*${entry.replaceAll('.', '\\.')}\s*$`, 'gm'),
    `${entry}\n`,
  )
  return enabled === listing ? `${terminated(listing)}${entry}\n\n` : enabled
}

export const locales = defineBackend((context) => {
  const files = context.use(hostFiles)
  const isDebian = context.grains.get('os_family') === 'Debian'
  const settingsFile = isDebian ? '/etc/default/locale' : '/etc/locale.conf'
  let installed: Promise<string[]> | undefined
  const list = () => {
    installed ??= runChecked(['locale', '-a']).then(bareLines)
    return installed
  }

  function settings(): Map<string, string> {
    const found = (files.read.text(settingsFile) ?? '').matchAll(/^(LANG\w*|LC_\w+)=["']?([^"'\s]*)/gm)
    return new Map(Array.from(found, ([, name = '', value = '']) => [name, value]))
  }

  /** How to generate a locale, or undefined if this host has no source for it. */
  function recipe(locale: string): (() => Promise<unknown>) | undefined {
    if (files.read.isFile('/etc/locale.gen')) {
      const entry = bareLines(files.read.text('/usr/share/i18n/SUPPORTED') ?? '').find(
        (line) => canonical(line) === canonical(locale),
      )
      if (entry === undefined) return undefined
      return () =>
        editText(files, '/etc/locale.gen', (listing) => enableInLocaleGen(listing, entry.trim())).then(() =>
          runChecked(['locale-gen']),
        )
    }
    const [, language, codeset, modifier = '', charmap = codeset?.replace(/^utf-?8$/i, 'UTF-8')] =
      LOCALE.exec(locale) ?? []
    if (!files.read.isFile(`/usr/share/i18n/locales/${language}${modifier}`)) return undefined
    return () =>
      runChecked([
        'localedef',
        `--inputfile=${language}${modifier}`,
        ...(charmap ? [`--charmap=${charmap}`] : []),
        locale.replace(/ .*/, ''),
      ])
  }

  return {
    read: {
      list,
      isInstalled: async (locale: string) => (await list()).some((each) => canonical(each) === canonical(locale)),
      canGenerate: (locale: string) => recipe(locale) !== undefined,
      current: () => settings().get('LANG') ?? '',
    },
    write: {
      async generate(locale: string): Promise<void> {
        const generate = recipe(locale)
        if (generate === undefined)
          throw new BrineError('not_found', `This host has no source for the locale ${locale}`)
        await generate()
        installed = undefined
      },
      async set(locale: string): Promise<void> {
        // From Debian 13 on, and on Ubuntu, systemd is not allowed to set the locale.
        const usesSystemd =
          files.read.isDirectory('/run/systemd/system') &&
          !(isDebian && Number(context.grains.get('osmajorrelease')) >= 13)
        const assignments = Array.from(settings().set('LANG', locale), ([name, value]) => `${name}=${value}`)
        const line = `LANG="${locale}"`
        if (usesSystemd) await runChecked(['localectl', '--no-ask-password', 'set-locale', ...assignments])
        else
          await editText(files, settingsFile, (old) =>
            /^LANG=/m.test(old) ? old.replace(/^LANG=.*/gm, line) : `${terminated(old)}${line}\n`,
          )
      },
    },
    forget() {
      installed = undefined
    },
  }
})
