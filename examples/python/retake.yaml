version: 1
agent:
  command: [python3, agent.py]
tools:
  get_loan: {effect: read}
  renew_loan: {effect: write, unsealed: allow} # it reaches nothing outside the process
cases:
  - baseline: traces/*.jsonl
