---
version: 2
interactions:
  - id: 0
    request:
      body: '{"model":"gpt-4o","messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"Tide in Cork?"}],"tools":[{"type":"function","function":{"name":"tide","description":"Tides.","parameters":{"type":"object","properties":{"port":{"type":"string"}}}}}],"stream":true}'
      url: https://api.openai.com/v1/chat/completions
      method: POST
    response:
      body: |+
        data: {"id":"chatcmpl-2","model":"gpt-4o-2024-08-06","choices":[{"index":0,"delta":{"role":"assistant","content":null,"tool_calls":[{"id":"c1","type":"function","function":{"name":"tide","arguments":"{\"port\":\"Cork\"}"},"index":0}]},"finish_reason":"stop"}]}

        data: [DONE]

      headers: {}
      code: 200
      duration: 1.5s
  - id: 1
    request:
      body: '{"model":"gpt-4o","messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"Tide in Cork?"},{"role":"assistant","content":null,"tool_calls":[{"id":"c1","type":"function","function":{"name":"tide","arguments":"{\"port\":\"Cork\"}"}}]},{"role":"tool","tool_call_id":"c1","content":"high 06:00"}],"tools":[{"type":"function","function":{"name":"tide","description":"Tides.","parameters":{"type":"object","properties":{"port":{"type":"string"}}}}}],"stream":true}'
      url: https://api.openai.com/v1/chat/completions
      method: POST
    response:
      body: |+
        data: {"id":"chatcmpl-4","model":"gpt-4o-2024-08-06","choices":[{"index":0,"delta":{"role":"assistant","content":"High at 6."},"finish_reason":"stop"}]}

        data: [DONE]

      headers: {}
      code: 200
      duration: 1.5s
