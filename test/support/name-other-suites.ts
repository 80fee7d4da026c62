export function teardown(): void {
  console.log(
    [
      'Left out of this run:',
      '  npm run test:programs   needs python3, gpg, git, tinyproxy, actionlint and the archive programs',
      '  npm run test:browser    needs chromium',
      '  npm run test:cluster    needs redis-server and openssl',
      '  npm run test:upgrade    needs redis-server, and git and npm to build earlier releases',
      '  npm run test:salt       needs python3 and PyPI, to install Salt',
      '  npm run test:host       needs root and systemd-nspawn: apt, dnf, systemd, accounts, databases',
      '  npm run test:platforms  needs the same, and micromamba: the newest releases of those programs',
    ].join('\n'),
  )
}
