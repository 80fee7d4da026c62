# The web servers get their releases from orch/deploy.sls, and not from a highstate.
base:
  db1:
    - balancer
