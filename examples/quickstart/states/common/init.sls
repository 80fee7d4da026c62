{% from 'map.jinja' import prefix %}

etc:
  file.directory:
    - name: {{ prefix }}/etc
    - mode: '0755'
    - makedirs: True

motd:
  file.managed:
    - name: {{ prefix }}/etc/motd
    - source: salt://common/files/motd.jinja
    - template: jinja
    - require:
      - file: etc
