import { refine, text } from '../../../shared/data/params/types.ts'
import { defineBackend } from '../../api/backend.ts'
import { hostFiles } from '../../files/backend.ts'
import { runChecked } from '../../process/run-tool.ts'

/** As in the names of Debian's tools, such as `a2enmod`. */
export type ApacheKind = 'mod' | 'conf' | 'site'

const FOLDERS = { mod: 'mods', conf: 'conf', site: 'sites' }

/** Those tools would take a wildcard for one. */
export const apacheName = refine(text, 'the name of one file, with no wildcard', (name) =>
  /^[^-.][^/*?[\]{}\s]*$/.test(name) ? name : undefined,
)

/** The links by which Debian's Apache turns modules, configuration files and sites on. */
export const apache = defineBackend((context) => {
  const files = context.use(hostFiles).read
  const pathOf = (kind: ApacheKind, stem: string, folder: 'available' | 'enabled') =>
    `/etc/apache2/${FOLDERS[kind]}-${folder}/${stem}.${kind === 'mod' ? 'load' : 'conf'}`

  function stemOf(kind: ApacheKind, name: string): string {
    const stem = name.replace(kind === 'mod' ? /\.(load|conf)$/ : /\.conf$/, '')
    const isStockSite = kind === 'site' && stem === 'default' && !files.isFile(pathOf(kind, stem, 'available'))
    return isStockSite ? '000-default' : stem
  }

  return {
    read: {
      isAvailable: (kind: ApacheKind, name: string) => files.isFile(pathOf(kind, stemOf(kind, name), 'available')),
      /** A plain file in place of the link counts, since Apache reads it all the same. */
      isEnabled: (kind: ApacheKind, name: string) =>
        files.lstat(pathOf(kind, stemOf(kind, name), 'enabled')) !== undefined,
    },
    write: {
      /** `a2dismod` asks for this answer before it disables a module such as autoindex. Its `--force` would take dependants too. */
      setEnabled: (kind: ApacheKind, name: string, on: boolean) =>
        runChecked([`a2${on ? 'en' : 'dis'}${kind}`, stemOf(kind, name)], { stdin: 'Yes, do as I say!\n' }),
    },
  }
})
