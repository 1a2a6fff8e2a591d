---
http_interactions:
- request:
    method: post
    uri: "<API_BASE>/chat/completions"
    body:
      encoding: UTF-8
      string: '{"model":"gpt-4o","messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"Tide in Cork?"}],"tools":[{"type":"function","function":{"name":"tide","description":"Tides.","parameters":{"type":"object","properties":{"port":{"type":"string"}}}}}]}'
  response:
    status: {code: 200, message: OK}
    body:
      encoding: ASCII-8BIT
      base64_string: eyJpZCI6ImNoYXRjbXBsLTIiLCJtb2RlbCI6ImdwdC00by0yMDI0LTA4LTA2IiwiY2hvaWNlcyI6W3siaW5kZXgiOjAsIm1lc3NhZ2UiOnsicm9sZSI6ImFzc2lzdGFudCIsImNvbnRlbnQiOm51bGwsInRvb2xfY2FsbHMiOlt7ImlkIjoiYzEiLCJ0eXBlIjoiZnVuY3Rpb24iLCJmdW5jdGlvbiI6eyJuYW1lIjoidGlkZSIsImFyZ3VtZW50cyI6IntcInBvcnRcIjpcIkNvcmtcIn0ifX1dfX1dfQ==
  recorded_at: Mon, 08 Jun 2026 18:46:17 GMT
- request:
    method: post
    uri: "<API_BASE>/chat/completions"
    body:
      encoding: UTF-8
      string: '{"model":"gpt-4o","messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"Tide in Cork?"},{"role":"assistant","content":null,"tool_calls":[{"id":"c1","type":"function","function":{"name":"tide","arguments":"{\"port\":\"Cork\"}"}}]},{"role":"tool","tool_call_id":"c1","content":"high 06:00"}],"tools":[{"type":"function","function":{"name":"tide","description":"Tides.","parameters":{"type":"object","properties":{"port":{"type":"string"}}}}}]}'
  response:
    status: {code: 200, message: OK}
    body:
      encoding: ASCII-8BIT
      base64_string: eyJpZCI6ImNoYXRjbXBsLTQiLCJtb2RlbCI6ImdwdC00by0yMDI0LTA4LTA2IiwiY2hvaWNlcyI6W3siaW5kZXgiOjAsIm1lc3NhZ2UiOnsicm9sZSI6ImFzc2lzdGFudCIsImNvbnRlbnQiOiJIaWdoIGF0IDYuIn19XX0=
  recorded_at: Mon, 08 Jun 2026 18:46:17 GMT
