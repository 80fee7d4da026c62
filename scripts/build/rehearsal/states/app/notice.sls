{{ grains['scratch'] }}/motd:
  file.managed:
    - contents_pillar: app:motd

{{ grains['scratch'] }}/defaults:
  file.managed:
    - source: salt://app/defaults.yaml
