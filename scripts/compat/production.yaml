# The production trees of docs/compatibility.md, and what each needs in order to render away from its fleet.
# Paths are within the checkout. `stand_ins` and `empty` (SLS names) replace what is private or kept elsewhere.
salt-states:
  source: REMnux/salt-states 39dac3c
  states: .
  grains:
    &ubuntu {
      os: Ubuntu,
      osfullname: Ubuntu,
      osrelease: "24.04",
      osmajorrelease: 24,
      osrelease_info: [24, 4],
      oscodename: noble,
      osfinger: Ubuntu-24.04,
      lsb_distrib_id: Ubuntu,
      lsb_distrib_codename: noble,
      lsb_distrib_release: "24.04",
    }
  minions: { remnux: {} }

heroes-salt:
  source: openSUSE/heroes-salt 73cc6d9
  states: salt
  pillar: [pillar]
  mounts: { salt-git: . }
  config: { features: { x509_v2: true } }
  grains:
    {
      osfullname: Leap,
      osrelease: "15.6",
      osmajorrelease: 15,
      osrelease_info: [15, 6],
      virtual: kvm,
      site: prg2,
      include_secrets: false,
      fqdn_ip4: [192.0.2.1],
      fqdn_ip6: ["2001:db8::1"],
    }
  minions: { mx1.infra.opensuse.org: {}, matrix.infra.opensuse.org: {}, witch1.infra.opensuse.org: {} }
  empty_states:
    [
      apache_httpd,
      backupscript,
      bird,
      bootloader,
      chrony,
      elasticsearch,
      firewalld,
      haproxy,
      hostsfile.pillar_only,
      infrastructure.libvirt.domains,
      infrastructure.salt.git,
      infrastructure.salt.master,
      infrastructure.salt.minion,
      infrastructure.suse_ha.resources,
      keepalived,
      libvirt,
      libvirt.guests,
      limits,
      lldpd,
      locale,
      lunmap,
      memcached.config,
      mirrorcache.backstage,
      mirrorcache.mariadb,
      mirrorcache.webui,
      mtail,
      multipath,
      mysql,
      mysql.remove_test_database,
      network.wicked,
      nfs.mount,
      nfs.server,
      nginx.config,
      nginx.servers,
      nginx.snippets,
      openssh,
      openssh.banner,
      openssh.config,
      os_update,
      powerdns.backend-mysql,
      powerdns.backend-sqlite3,
      powerdns.config,
      prometheus.config,
      prometheus.service,
      prometheus.service.running,
      rebootmgr,
      redis,
      redmine,
      rsync,
      rsyslog,
      salt.api,
      smartmontools.smartd,
      sudoers,
      sudoers.included,
      suse_ha,
      suse_ha.resources,
      sysctl.param,
      tayga,
      timezone,
      users,
      wireguard,
      zypper,
      zypper.packages,
    ]
  stand_ins:
    salt/_states/suse_sysconfig.py: |
      def sysconfig(name, **kwargs): ...
      def header(name, **kwargs): ...

psf-salt:
  source: python/psf-salt 05305de
  states: salt
  pillar: [pillar/dev, pillar/base]
  grains: *ubuntu
  minions:
    {
      salt-master.vagrant.psf.io: {},
      bugs.vagrant.psf.io: {},
      loadbalancer.vagrant.psf.io: {},
      docs.vagrant.psf.io: {},
      codespeed.vagrant.psf.io: {},
      planet.vagrant.psf.io: {},
    }
  config:
    ext_pillar: [datacenter: {}]
    nodegroups:
      # The top files still name these four, which no role defines. Salt passes over them, and Brine refuses to.
      benchmarks: benchmarks.vagrant.psf.io
      elasticsearch: elasticsearch.vagrant.psf.io
      tracker: tracker.vagrant.psf.io
      wiki: wiki.vagrant.psf.io
      backup-server: backup-server.vagrant.psf.io
      bugs: bugs.vagrant.psf.io
      buildbot: buildbot.vagrant.psf.io
      cdn-logs: cdn-logs.vagrant.psf.io
      codespeed: codespeed.vagrant.psf.io
      consul: E@(consul|salt-master).vagrant.psf.io
      docs: docs.vagrant.psf.io
      downloads: downloads.vagrant.psf.io
      gnumailman: gnumailman.vagrant.psf.io
      hg: hg.vagrant.psf.io
      loadbalancer: loadbalancer.vagrant.psf.io
      mail: mail.vagrant.psf.io
      postgresql: salt-master.vagrant.psf.io
      postgresql-primary: salt-master.vagrant.psf.io
      postgresql-replica: postgresql-replica.vagrant.psf.io
      planet: planet.vagrant.psf.io
      pythontest: pythontest.vagrant.psf.io
      salt-master: salt-master.vagrant.psf.io
      salt-master-vagrant: salt-master.vagrant.psf.io
      moin: wiki.vagrant.psf.io
  stand_ins:
    salt/_pillar/datacenter.py: |
      def ext_pillar(minion_id, pillar):
          return {"dc": "vagrant"}

salt-states-openqa:
  source: os-autoinst/salt-states-openqa d179ab2
  states: .
  pillar: [t/pillar]
  grains:
    {
      osfullname: Leap,
      osrelease: "15.6",
      osmajorrelease: 15,
      osrelease_info: [15, 6],
      oscodename: openSUSE Leap 15.6,
      default_interface: eth0,
    }
  minions:
    webui.example.com: { roles: [webui] }
    worker.example.com: { roles: [worker] }
    monitor.example.com: { roles: [monitor] }
  stand_ins:
    # The tree's own reads a link that only SUSE has. Without it a custom grain fails, and Brine then runs no state.
    python/network_backend.py: |
      def network_backend():
          return {"network_backend": "wicked"}

deploy:
  source: open-contracting/deploy a1dfa71
  states: salt
  pillar: [pillar]
  grains: *ubuntu
  minions: { registry: {}, kingfisher-main: {}, cms: {}, docs: {}, prometheus: {} }
  empty_pillar:
    [
      private.cms,
      private.coalition,
      private.corporate,
      private.digitalbuying,
      private.docs,
      private.kingfisher_main,
      private.prometheus_client,
      private.prometheus_server,
      private.registry,
    ]
  stand_ins:
    pillar/private/smtp.sls: "smtp: {host: mail.example.com, port: 587, username: mailer, password: stand-in}"
    pillar/private/common.sls: |
      system_contacts: {root: root@example.com, cron_admin: cron@example.com}
      ssh: {admin: [ssh-ed25519 AAAA admin], docs: [ssh-ed25519 AAAA docs], dreambi: [ssh-ed25519 AAAA dreambi]}
      aws: {access_key: stand-in, secret_key: stand-in, region: eu-west-2}
      nodejs: {}
      prometheus: {node_exporter: {password: stand-in, htpasswd: stand-in}}
      {% if grains.id == 'kingfisher-main' %}
      postgres:
        users:
          {% for name in ['kingfisher_collect', 'kingfisher_process', 'kingfisher_summarize', 'pelican_backend'] %}
          {{ name }}: {password: stand-in}
          {% endfor %}
      {% endif %}

ffmuc-salt-public:
  source: freifunkMUC/ffmuc-salt-public 452cf47
  states: .
  grains: *ubuntu
  minions:
    gw01.in.ffmuc.net: { netbox_role: nextgen-gateway }
    docker01.in.ffmuc.net: { netbox_role: docker }
    jicofo01.meet.ffmuc.net: { netbox_role: jitsi meet }
  stand_ins:
    pillar/top.sls: "base: {'*': [netbox]}"
    pillar/netbox.sls: |
      netbox:
        role: {name: {{ grains.netbox_role }}}
        tag_list: [telegraf, haproxy, dnsdist, yanic, webserver, icinga2_client, backup]
        site: {name: MUC01, slug: muc01, prefixes: []}
        primary_ip4: {address: 192.0.2.1/24}
        interfaces: {}
        services: []
        config_context:
          sites: {}
          docker: {}
          user_home: {}
          ssh_user_keys: {admins: {}, system_users: {}, users: {}}
          webserver: {domains: [example.com], streams: []}
          jitsi: {jicofo: {enabled: true}, videobridge: {enabled: true}}

builder-base-formula:
  source: elifesciences/builder-base-formula b8981bc
  states: salt
  pillar: [salt/pillar]
  grains: { <<: *ubuntu, osrelease: "20.04", osmajorrelease: 20, osrelease_info: [20, 4], oscodename: focal }
  minions: { project1--dev--1: {} }
  stand_ins:
    pillar/top.sls: "base: {'*': [elife, pypi]}"

openmediavault:
  source: openmediavault/openmediavault 45858fa
  states: deb/openmediavault/srv/salt
  pillar: [deb/openmediavault/srv/pillar]
  mounts: { omv: deb/openmediavault/usr }
  config: { features: { x509_v2: true } }
  minions: { nas.example.com: {} }
  stand_ins:
    pillar/omv/productinfo.sls: |
      productinfo: {name: openmediavault, url: 'https://example.com', distribution: stable, versionname: Stable}
    python/sitecustomize.py: |
      import sys
      sys.path.append("/srv/omv/lib/python3/dist-packages")
      from openmediavault import setenv
      setenv("OMV_CONFIG_FILE", "/srv/omv/share/openmediavault/templates/config.xml")
      setenv("OMV_DATAMODELS_DIR", "/srv/omv/share/openmediavault/datamodels")
      setenv("OMV_PRODUCTINFO_FILE", "/srv/omv/share/openmediavault/productinfo.xml")
      setenv("OMV_CONFIGOBJECT_NEW_UUID", "fa4b1c66-ef79-11e5-87a0-0002b3a176b4")
