{% set servers = salt['mine.get']('role:web', 'app_address', 'grain') | sort %}
{% if not servers %}{{ raise('no web server is in the mine') }}{% endif %}

# `failhard` ends the run at the first failure: that server stays out of the balancer, and the rest keep their release.
{% for id in servers %}
drain-{{ id }}:
  salt.state:
    - tgt: db1
    - sls: balancer
    - pillar: {{ {'drain': id} | json }}
    - failhard: True

upgrade-{{ id }}:
  salt.state:
    - tgt: {{ [id] | json }}
    - tgt_type: list
    - sls: app
    - pillar: {{ {'version': pillar['version']} | json }}
    - failhard: True
{% endfor %}

serve-from-all:
  salt.state:
    - tgt: db1
    - sls: balancer
