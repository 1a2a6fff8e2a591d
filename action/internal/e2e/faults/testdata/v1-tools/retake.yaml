version: 1
agent:
  command: [./agent, version1-agent]
store: store
answers: answers
tools:
  find_shelf: {effect: read}  # proposed: its name suggests that it only reads
  get_delivery_time: {effect: read}  # proposed: its name suggests that it only reads
  get_stock: {effect: read}  # proposed: its name suggests that it only reads
  place_order: {effect: write}  # proposed: change it to read if it changes nothing
cases:
  - baseline: traces/restock.jsonl
