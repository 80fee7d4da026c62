{% from 'map.jinja' import prefix %}

include:
  - common

{% for name, site in salt['pillar.get']('sites', {}).items() %}
site-{{ name }}:
  file.managed:
    - name: {{ prefix }}/etc/sites/{{ name }}.conf
    - source: salt://web/files/site.conf.jinja
    - template: jinja
    - makedirs: True
    - context:
        site: {{ site | json }}
    - require:
      - file: etc
    - onchanges_in:
      - cmd: reload-sites
{% endfor %}

# Runs only when a site's file has changed. On a real host this would be service.running with `watch`.
reload-sites:
  cmd.run:
    - name: date >> reloads.log
    - cwd: {{ prefix }}
