import { cpSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { nonBlankLines } from '../../shared/base/text/lines.ts'
import { type Product, scriptOf } from './product.ts'
import { run } from './run.ts'
import { describe, layOut, type PackageSetup, SHARED_FOLDERS } from './system-files.ts'

/** util-linux has flock, and `setpriv --init-groups` from this version on. The others are for the package's scripts. */
const REQUIRES = ['util-linux >= 2.31', 'coreutils', 'findutils', 'grep']

/** These make the file the same whichever distribution's rpmbuild writes it. */
const MACROS = {
  // The files go in as they are: none is stripped, or given another interpreter.
  __os_install_post: '%{nil}',
  __arch_install_post: '%{nil}',
  debug_package: '%{nil}',
  _build_id_links: 'none',
  _binary_payload: 'w1.gzdio',
  // SHA-256.
  _binary_filedigest_algorithm: '8',
  _rpmfilename: 'package.rpm',
}

/** Gives the file's path. */
export async function buildRpm(product: Product, setup: PackageSetup, scratch: string, out: string): Promise<string> {
  await layOut(product, setup.release, join(scratch, 'root'))
  const spec = join(scratch, 'package.spec')
  writeFileSync(spec, specOf(product, setup, await libraryRequirements(setup.binaries)))
  const macros = Object.entries({ ...MACROS, _topdir: scratch, _rpmdir: scratch })
  await run(['rpmbuild', '-bb', ...macros.flatMap((macro) => ['--define', macro.join(' ')]), spec])

  const built = join(scratch, MACROS._rpmfilename)
  const file = join(out, await run(['rpm', '--query', '--queryformat=%{NVRA}.rpm', '--package', built]))
  cpSync(built, file)
  return file
}

function specOf(product: Product, { revision, maintainer }: PackageSetup, libraries: readonly string[]): string {
  const { role, name, commands, units } = product
  const { version, summary, description } = describe(product)
  const scriptlets = ['post', 'posttrans', 'preun', 'postun'].map(
    (scriptlet) => `%${scriptlet}\n${literal(scriptOf(product, `rpm/${scriptlet}`))}`,
  )
  const files = [
    `/opt/${name}`,
    ...commands.flatMap((command) => [`/usr/bin/${command}`, `/usr/share/bash-completion/completions/${command}`]),
    ...units.map((unit) => `/usr/lib/systemd/system/${unit}`),
    ...SHARED_FOLDERS.map((folder) => `%dir ${folder}`),
    // A scriptlet makes these. If rpm did, each upgrade would undo a change of their group or mode.
    `%ghost %config(noreplace) %attr(0640, root, root) %verify(not group mode) /etc/brine/${role}`,
    `%ghost %dir %attr(0750, root, root) %verify(not group mode) /etc/brine/${role}.d`,
  ]
  return `Name: ${name}
Version: ${version}
Release: ${literal(revision)}
Summary: ${summary}
License: Apache-2.0
Packager: ${literal(maintainer)}
AutoReqProv: no
Requires: ${[...REQUIRES, ...libraries].join(', ')}
Recommends: ca-certificates
Suggests: python3, gnupg2, git-core

%description
${description}

%install
cp -a --link '%{_topdir}/root/.' '%{buildroot}'

${scriptlets.join('\n')}
%files
%defattr(-, root, root, -)
${files.join('\n')}
`
}

/** rpmbuild expands macros everywhere, even in a script's comments. */
function literal(text: string): string {
  return text.replaceAll('%', '%%')
}

/** Left to itself, rpmbuild would also require the interpreters of scripts that are seldom or never run. */
async function libraryRequirements(binaries: readonly string[]): Promise<string[]> {
  const elfdeps = await run(['rpm', '--eval', '%{_rpmconfigdir}/elfdeps'])
  return [...new Set(nonBlankLines(await run([elfdeps, '--requires', ...binaries])))]
}
