deploy:
  runner.state.orchestrate:
    - args:
      - mods: orch.deploy
      # `| json` keeps whatever the event holds a single value.
      - pillar: {{ {'version': data['version']} | json }}
