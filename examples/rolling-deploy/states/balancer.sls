{% set servers = salt['mine.get']('role:web', 'app_address', 'grain') %}

upstreams:
  file.managed:
    - name: {{ grains['prefix'] }}/etc/upstreams.conf
    - makedirs: True
    - contents:
{%- for id, address in servers | dictsort %}
      - {{ 'server %s%s;' | format(address, ' down' if id == pillar.get('drain') else '') | json }}
{%- endfor %}
