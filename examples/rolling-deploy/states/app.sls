{% set root = grains['prefix'] ~ '/app' %}
{% set version = pillar['version'] | string %}

release:
  file.managed:
    - name: {{ (root ~ '/releases/' ~ version ~ '/health') | json }}
    # A release whose name ends in -broken stands for one that installs, but does not serve.
    - contents: {{ 'failing' if version.endswith('-broken') else 'ok' }}
    - makedirs: True

current:
  file.symlink:
    - name: {{ root }}/current
    - target: {{ ('releases/' ~ version) | json }}
    - require:
      - file: release

healthy:
  cmd.run:
    - name: grep -qx ok current/health
    - cwd: {{ root }}
    - require:
      - file: current
    - unless: grep -qx ok {{ root }}/current/health
