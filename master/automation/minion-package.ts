// Which of the minion's packages suits a host, and how it is installed there.
import { posix } from 'node:path'
import { compareRpmVersions } from '../../modules/packages/versions/rpm.ts'
import { readPillarSettings } from '../../modules/pillar/settings.ts'
import { remember } from '../../shared/base/collections/remember.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import type { FileSource } from '../../shared/system/files/file-source.ts'
import { requireListed } from '../../shared/system/files/gaps.ts'
import { TreeSource } from '../../shared/system/git/tree-source.ts'
import { currentGit } from './git-snapshot.ts'
import type { RunnerCaller } from './runner.ts'

/** Every form of the package installs it here. */
export const MINION_BIN = '/opt/brine-minion/current/bin'
/** For fetching and installing the package. */
export const INSTALL_MS = 30 * 60_000

/** A shell script, whose output `parsePlatform` reads. */
export const DESCRIBE_PLATFORM = `for file in /usr/lib/os-release /etc/os-release; do [ ! -r $file ] || release=$file; done
[ -z "$release" ] || . $release
echo "platform: $(uname -m) $ID $ID_LIKE"
for program in apt-get dnf zypper; do ! command -v $program >/dev/null || echo "program: $program"; done`

export interface Platform {
  /** As `uname -m` gives it. */
  readonly machine: string
  /** The distribution, and those that it says it is like. */
  readonly distributions: readonly string[]
  /** The package managers that it has. A host may have another family's too, for building. */
  readonly programs: readonly string[]
}

export interface MinionPackage {
  /** In the environment `base`. */
  readonly path: string
  readonly ending: string
  /** A script for `sh -e`, which takes a file whose name has the ending. If it fails, standard error ends with why. */
  readonly install: string
}

const TARBALL = {
  ending: '.tar.gz',
  install: `folder=$(mktemp -d -p /opt)
trap 'rm -rf "$folder"' EXIT
tar -xzf "$1" -C "$folder"
"$folder"/*/install`,
}

const PACKAGE_MANAGERS = [
  {
    program: 'apt-get',
    distributions: ['debian', 'ubuntu'],
    ending: '.deb',
    install: `DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes \\
  -o DPkg::Lock::Timeout=300 -o Dpkg::Options::=--force-confold "$1" >&2`,
  },
  {
    program: 'dnf',
    distributions: ['rhel', 'fedora', 'centos'],
    ending: '.rpm',
    // The package seldom needs anything from a repository, so one that is out of reach must not stop it.
    install: `dnf --quiet --assumeyes '--setopt=*.skip_if_unavailable=1' install "$1"`,
  },
  {
    program: 'zypper',
    distributions: ['suse', 'opensuse', 'sles'],
    ending: '.rpm',
    // 106 says that it has installed the package, and had to skip a repository.
    install: `ZYPP_LOCK_TIMEOUT=300 zypper --quiet --non-interactive --no-refresh \\
  install --allow-unsigned-rpm "$1" >&2 || [ $? = 106 ]`,
  },
]

/** What rpm, dpkg and Node call each architecture for which Node is released. The first is also that of `uname`. */
const ARCHITECTURES = [
  ['x86_64', 'amd64', 'x64'],
  ['aarch64', 'arm64'],
  ['ppc64le', 'ppc64el', 'ppc64'],
  ['s390x'],
  ['armv7l', 'armv7hl', 'armhf', 'arm'],
]

export function parsePlatform(output: string): Platform {
  const [machine, ...distributions] = /^platform: (.*)$/m.exec(output)?.[1]?.trim().split(/\s+/) ?? []
  if (!machine) throw new BrineError('failed', 'it did not say what system it runs')
  return { machine, distributions, programs: output.match(/(?<=^program: ).*$/gm) ?? [] }
}

/**
 * Of these files, the newest that the host's package manager takes, or else the newest tarball. One whose name gives no
 * architecture is taken to suit any host that has none of its own.
 */
export function choosePackage(paths: readonly string[], platform: Platform): MinionPackage | undefined {
  const usable = PACKAGE_MANAGERS.filter(({ program }) => platform.programs.includes(program))
  const own = usable.find(({ distributions }) => distributions.some((name) => platform.distributions.includes(name)))
  for (const { ending, install } of [own ?? usable[0] ?? TARBALL, TARBALL]) {
    const stemOf = (path: string): string => posix.basename(path, ending)
    const newestFirst = paths
      .filter((path) => path.endsWith(ending))
      .sort((a, b) => compareRpmVersions(versionIn(stemOf(b)), versionIn(stemOf(a))))
    const newestFor = (machine: string | undefined) => newestFirst.find((path) => machineIn(stemOf(path)) === machine)
    const path = newestFor(platform.machine) ?? newestFor(undefined)
    if (path !== undefined) return { path, ending, install }
  }
  return undefined
}

/** A tarball's name has the hyphen of a pre-release, which a tilde makes sort before the release. */
function versionIn(stem: string): string {
  return stem.replace(/^\D+/, '').replace(/-(?!linux|\d)/, '~')
}

function machineIn(stem: string): string | undefined {
  return ARCHITECTURES.find((names) => names.some((name) => new RegExp(`[._-]${name}$`).test(stem)))?.[0]
}

/** The packages at a `salt://` URL: one file, or those in a folder. */
export class MinionPackages {
  readonly #files: FileSource
  readonly #contents = new Map<string, Promise<Uint8Array | undefined>>()

  constructor(
    private readonly url: string,
    caller: RunnerCaller,
  ) {
    this.#files = new TreeSource(readPillarSettings(caller.config.opts), () => currentGit(caller))
  }

  async choose(platform: Platform): Promise<MinionPackage> {
    const chosen = choosePackage(await this.#paths(), platform)
    if (chosen !== undefined) return chosen
    const system = `${platform.distributions[0] ?? 'Linux'} on ${platform.machine}`
    throw new BrineError('not_found', `there is no package of brine-minion for ${system} at ${this.url}`)
  }

  /** Each is read once, however many hosts get it. */
  async read({ path }: MinionPackage): Promise<Uint8Array> {
    const contents = await remember(this.#contents, path, () => this.#files.read(path, 'base'))
    if (contents === undefined) throw new BrineError('not_found', `salt://${path} is not in the tree`)
    return contents
  }

  async #paths(): Promise<string[]> {
    const path = this.url.slice('salt://'.length)
    if (!this.url.endsWith('/')) return [path]
    const listing = await this.#files.list('base')
    requireListed(listing, path, 'base')
    return listing.files.filter((file) => file.startsWith(`${path}brine-minion`) && !file.includes('/', path.length))
  }
}
