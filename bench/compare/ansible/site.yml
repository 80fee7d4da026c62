# Writes the same files as test/fixtures/fleet, under the folder that `sandbox` names.
# Ansible is spared the work that stands behind them in that tree: it gathers no facts, and has one user rather than 500.
- hosts: all
  gather_facts: false
  vars:
    numbers: "{{ range(20) | list }}"
    parts: [main, log, tls, cache, limits]
    admins: [ops, adm, sudo]
  tasks:
    - name: home
      ansible.builtin.file:
        path: "{{ sandbox }}/web{{ item }}"
        state: directory
        mode: "0755"
      loop: "{{ numbers }}"

    - name: parts
      ansible.builtin.template:
        src: app.conf.j2
        dest: "{{ sandbox }}/{{ app }}/{{ part }}.conf"
        mode: "0644"
      vars:
        app: "web{{ item.0 }}"
        part: "{{ item.1 }}"
        spec: { port: "{{ 8000 + item.0 }}", workers: 2, motd: "web service {{ item.0 }}" }
      loop: "{{ numbers | product(parts) }}"
      register: written

    - name: motd
      ansible.builtin.copy:
        dest: "{{ sandbox }}/web{{ item }}/motd"
        content: "web service {{ item }}\n"
      loop: "{{ numbers }}"

    - name: notice
      ansible.builtin.copy:
        src: ../../../test/fixtures/fleet/states/site/files/NOTICE
        dest: "{{ sandbox }}/web{{ item }}/NOTICE"
      loop: "{{ numbers }}"

    - name: current
      ansible.builtin.file:
        path: "{{ sandbox }}/web{{ item }}/current"
        src: "{{ sandbox }}/web{{ item }}/main.conf"
        state: link
      loop: "{{ numbers }}"

    - name: reload
      ansible.builtin.shell: echo reloaded >> {{ sandbox }}/web{{ item.0 }}/reloads
      loop: "{{ written.results | select('changed') | map(attribute='item') | selectattr(1, 'eq', 'main') }}"
