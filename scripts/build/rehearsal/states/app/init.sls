{#- The build applies this to a scratch folder. It uses what most trees use, so that that code is in the cache. #}
{% from tpldir ~ '/map.jinja' import app, source with context %}

include:
  - .notice

{{ app.root }}:
  file.directory:
    - makedirs: True
    - mode: 755

{% for name, site in app.sites.items() %}
{{ name }}:
  file.managed:
    - name: {{ app.root }}/{{ name }}.conf
    - source: {{ source('site') }}
    - template: jinja
    - mode: {{ app.mode | default('0600') }}
    - context:
        site: {{ site | json }}
    - require:
      - file: {{ app.root }}
    - watch_in:
      - test: restart
{% endfor %}

restart:
  test.succeed_without_changes: []

reload:
  cmd.run:
    - name: 'true'
    - onchanges:
      - file: site0

{{ app.root }}/current:
  file.symlink:
    - target: site0.conf

{{ app.root }}/old:
  file.absent
