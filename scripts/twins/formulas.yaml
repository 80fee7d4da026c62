# The cases of `npm run twins`: unchanged formulas from github.com/saltstack-formulas, each with the SLS names and pillar
# of its own integration tests where it has some.
#
#   trees     the file roots, below the folder given with --trees
#   sls       what to apply
#   pillar    pillar files, below the same folder
#   override  pillar text that is merged over them
#   packages  Debian packages to add to the systems' repository
#   setup     a script to run first
#   services  units that must run afterwards
#   check     a script that must succeed afterwards, and print the same in both systems
#   varies    regular expressions for paths whose contents are random; their modes and owners are still compared
#   excused   paths where Brine departs from Salt on purpose, which are not compared

nginx:
  trees: [nginx-formula, nginx-formula/test/salt/default/states]
  sls: [test_dep.create_dependency_file, nginx]
  pillar: [nginx-formula/test/salt/default/pillar/nginx.sls]
  # Finding a prime takes minutes.
  override: "nginx: {dh_param: {mydhparam2.pem: {keysize: 512}}}"
  services: [nginx]
  check: curl -s -o /dev/null -w '%{http_code}\n' http://127.0.0.1/
  varies: [/etc/nginx/ssl/mydhparam2.pem]

users:
  trees: [users-formula]
  sls: [users]
  pillar: [users-formula/test/salt/pillar/default.sls]
  packages: [libpam-google-authenticator]
  setup: useradd -m -u 900 cuser; useradd -u 901 donald; groupadd badguys
  check: id auser; id buser; sudo -l -U buser
  varies: [/custom/buser/.ssh/known_hosts]
  # Salt leaves a copy with the names that it was to hash.
  excused: [/custom/buser/.ssh/known_hosts.old]

openssh:
  trees: [openssh-formula]
  sls: [openssh.config, openssh.banner, openssh.client, openssh.moduli]
  pillar: [openssh-formula/test/salt/pillar/default.sls]
  setup: systemctl enable --now ssh
  services: [ssh]
  check: sshd -T

postgres:
  trees: [postgres-formula]
  sls: [postgres]
  pillar: [postgres-formula/test/salt/pillar/postgres.sls]
  # The example's suffix holds the time, and its port is that of a second cluster.
  override: "{postgres.port: '5432', postgres: {config_backup: .backup}}"
  packages: [postgresql, postgresql-15, postgresql-client-15, postgresql-common, postgresql-client-common]
  setup: |
    echo 'en_US.UTF-8 UTF-8' >/etc/locale.gen; locale-gen
    pg_dropcluster 15 main; apt-get purge -y 'postgresql*'
  services: [postgresql@15-main]
  check: cd /; runuser -u postgres -- pg_dumpall --schema-only --no-role-passwords | grep -v 'restrict '
  varies: [/srv/my_tablespace/.*]
  # A backup keeps its file's owner, where Salt's belongs to root.
  excused: [/etc/postgresql/15/main/postgresql.conf.bak]

redis:
  trees: [redis-formula]
  sls: [redis.common, redis.server]
  pillar: [redis-formula/pillar.example]
  # The kernel is not the throwaway system's to tune.
  override: "redis: {disable_transparent_huge_pages: false, overcommit_memory: false, lookup: {overcommit_memory: false}}"
  services: [redis-server]
  check: redis-cli ping
  varies: [/var/lib/redis/dump.rdb]

memcached:
  trees: [memcached-formula]
  sls: [memcached.config]
  pillar: [memcached-formula/pillar.example]
  packages: [memcached]
  services: [memcached]

fail2ban:
  trees: [fail2ban-formula, fail2ban-formula/test/salt/states]
  sls: [misc.fake_log_files, fail2ban]
  pillar: [fail2ban-formula/pillar.example]
  packages: [fail2ban]
  services: [fail2ban]
  varies: [/var/lib/fail2ban/fail2ban.sqlite3]

postfix:
  trees: [postfix-formula]
  sls: [postfix, postfix.config]
  pillar: [postfix-formula/test/salt/pillar/default.sls]
  packages: [postfix, postfix-pcre]
  services: [postfix@-]
  check: postconf -n 2>&1 | sort
  varies: ['/etc/.*\.db', /var/lib/postfix/.*, /var/spool/postfix/pid/.*]

apache:
  trees: [apache-formula]
  sls: [apache]
  pillar: [apache-formula/test/salt/pillar/default.sls]
  packages: [apache2, libapache2-mod-security2, libapache2-mod-geoip]
  services: [apache2]

mysql:
  trees: [mysql-formula]
  sls: [mysql]
  pillar: [mysql-formula/test/salt/pillar/mysql.sls]
  # The formula's own names stop at Debian 11.
  override: |
    mysql:
      lookup: {serverpkg: mariadb-server, service: mariadb, pythonpkg: python3-pymysql}
      server: {unix_socket: /run/mysqld/mysqld.sock}
  packages: [python3-pymysql]
  setup: systemctl disable --now mariadb.socket
  services: [mariadb]
  check: mysql -S /run/mysqld/mysqld.sock -e 'SHOW DATABASES; SELECT user, host, authentication_string FROM mysql.user ORDER BY 1, 2; SELECT * FROM mysql.db ORDER BY 1, 2, 3'

rsyslog:
  trees: [rsyslog-formula]
  sls: [rsyslog]
  override: "rsyslog: {target: 127.0.0.2, protocol: udp, listentcp: true, listentcpprt: 10514, filemode: '0640', modules: [relp]}"
  packages: [rsyslog, rsyslog-relp]
  services: [rsyslog]

vim:
  trees: [vim-formula]
  # Not vim.editor, where Salt mistakes /usr/bin/vim.basic for /usr/bin/vim and registers nothing.
  sls: [vim, vim.salt]
  pillar: [vim-formula/test/salt/pillar/vim.sls]
  packages: [vim]

locale:
  trees: [locale-formula]
  sls: [locale]
  pillar: [locale-formula/test/salt/pillar/default.sls]
  check: locale -a
  # Salt leaves a backup of its edit.
  excused: [/etc/locale.gen.bak]

timezone:
  trees: [timezone-formula]
  sls: [timezone]
  pillar: [timezone-formula/test/salt/pillar/timezone.sls]

sysctl:
  trees: [sysctl-formula]
  sls: [sysctl]
  # Only the network's settings are the throwaway system's own.
  override: "sysctl: {params: {net.ipv4.ip_forward: 1, net.ipv4.tcp_rmem: {value: 4096 87380 4194304, config: tcp.conf}}}"
  check: sysctl net.ipv4.ip_forward net.ipv4.tcp_rmem

packages:
  trees: [packages-formula]
  sls: [packages.pkgs]
  override: |
    packages:
      pkgs: {held: [less, cron], unheld: [curl], wanted: [git, bc], unwanted: [acl, avahi-daemon], required: {pkgs: [wget]}}
      retry_options: {attempts: 1}
  packages: [less, bc, wget]
  setup: apt-mark hold curl

hostsfile:
  trees: [hostsfile-formula]
  sls: [hostsfile]
  pillar: [hostsfile-formula/pillar.example]

iptables:
  trees: [iptables-formula]
  sls: [iptables]
  pillar: [iptables-formula/test/salt/pillar/default.sls]
  packages: [iptables-persistent]
  check: iptables -S; iptables -t nat -S
  varies: [/etc/iptables/rules.v4]

ufw:
  trees: [ufw-formula]
  sls: [ufw]
  pillar: [ufw-formula/test/salt/pillar/default.sls]
  packages: [ufw]
  check: ufw status

systemd:
  trees: [systemd-formula, systemd-formula/test/salt/states]
  sls: [rsync_test_package, systemd.units, systemd.networkd, systemd.networkd.profiles]
  pillar: [systemd-formula/pillar.example]
  packages: [rsync]

template:
  trees: [template-formula]
  sls: [TEMPLATE]
  pillar: [template-formula/pillar.example]

php:
  trees: [php-formula]
  sls: [php.fpm.install, php.fpm.config, php.fpm.pools, php.fpm.service, php.cli.ini]
  override: |
    php:
      version: '8.2'
      fpm:
        config: {ini: {settings: {PHP: {expose_php: 'Off', cgi.fix_pathinfo: 0}, Date: {date.timezone: Europe/Paris}}}}
        pools:
          site.conf:
            enabled: true
            settings: {site: {user: www-data, listen: /run/php/site.sock, pm: static, pm.max_children: 2}}
  packages: [php8.2-fpm]
  services: [php8.2-fpm]
