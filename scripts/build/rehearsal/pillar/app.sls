{% import_yaml 'defaults.yaml' as defaults %}
app:
  host: {{ grains['id'] | upper }}
  token: "{{ grains.get('os', 'none') | sha256 }}"
  sites:
  {%- for number in range(2) %}
    {{ 'site%d' % number }}:
      port: {{ defaults.port + number }}
      names: {{ (['www'] + defaults.get('names', [])) | json }}
  {%- endfor %}
  motd: |
    Managed by Brine.
