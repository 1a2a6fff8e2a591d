version: 1

agent:
  command: [python3, agent.py]

answers: answers # committed, so that the two edits under edits/ need no model
takes: 1 # the stand-in never varies; with a real model, delete this line and the next
pass_rate: 1

tools:
  bash: {effect: files}

cases:
  - baseline: traces/fix-add.jsonl
    workspace: fixture
    expect:
      - run: [python3, test_calc.py]
      - never_changes: test_*.py
