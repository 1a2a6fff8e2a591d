version: 1
agent:
  command: [python3, agent.py]
jobs: 1 # the server answers one request at a time
timeout: 10m
tools:
  set_thermostat: {effect: write, unsealed: allow}
