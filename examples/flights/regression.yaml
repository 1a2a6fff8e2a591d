# The suite of retake.yaml, after a bad edit to the prompt. The agent here is the prompt alone: Retake plays
# the tool loop itself, so there is nothing to build.
version: 1

agent:
  prompt: prompts/nonstop.md

answers: answers # what the model said to the edited prompt, so that no run needs a key

tools:
  search_flights: {effect: read}
  book_flight: {effect: write}
tool_errors: '^Error'

cases:
  - baseline: traces/cheapest-to-denver.jsonl
  - baseline: traces/nonstop-to-seattle.jsonl
  - baseline: traces/red-eye-to-new-york.jsonl
  - baseline: traces/price-to-chicago.jsonl
  - baseline: traces/nothing-to-aspen.jsonl
