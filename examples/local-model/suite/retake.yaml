version: 1
agent:
  command: [python3, agent.py]
takes: 1 # the agent asks for temperature 0, so one take decides
pass_rate: 1
jobs: 1 # the server answers one request at a time
timeout: 10m
tools:
  set_thermostat: {effect: write, unsealed: allow}
