version: 1
agent: {prompt: prompt.md}
answers: answers
store: store
tools:
  search: {effect: read}
cases:
  - baseline: traces/hello.jsonl
    expect: [{says: Where}]
  - baseline: traces/boston.jsonl
    pass_rate: 1
    takes: 1
  - failure: traces/wrong.jsonl
    expect: [{calls: book, with: {flight: DL88}}]
