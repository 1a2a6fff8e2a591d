interactions:
- request:
    body: '{"model":"gpt-4o","messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"Tide in Cork?"}],"tools":[{"type":"function","function":{"name":"tide","description":"Tides.","parameters":{"type":"object","properties":{"port":{"type":"string"}}}}}]}'
    headers: &json
      content-type: [application/json]
    method: POST
    uri: https://api.openai.com/v1/chat/completions
  response:
    body:
      string: !!binary |
        H4sIAAAAAAACAz2N4QrCMAyE3+V+r1CHiPSvj2FFSlu3YtuMNQNl7N3NRIRAjrvclxUpwMCPjn2ZsurRoVCIWcxhYnUk1ev+qPRZ6ZNkfqTkY4O5rkg1xBeMlkZszQ0RZsVMWTZca6mxq7x3qHIUZeqScwcmynfvcv5Rvv8Pcsfvaa8+luo5URXnLwVcXdlTTiFK4uZhKQIVBlaLiWa2MBYXmp8WG7btts8HAlgXMt8AAAA=
    headers:
      content-encoding: [gzip]
    status: {code: 200, message: OK}
- request:
    parsed_body: {"model": "gpt-4o", "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Tide in Cork?"}, {"role": "assistant", "content": null, "tool_calls": [{"id": "c1", "type": "function", "function": {"name": "tide", "arguments": "{\"port\":\"Cork\"}"}}]}, {"role": "tool", "tool_call_id": "c1", "content": "high 06:00"}], "tools": [{"type": "function", "function": {"name": "tide", "description": "Tides.", "parameters": {"type": "object", "properties": {"port": {"type": "string"}}}}}]}
    headers: *json
    method: POST
    uri: https://api.openai.com/v1/chat/completions
  response:
    parsed_body: {"id": "chatcmpl-4", "model": "gpt-4o-2024-08-06", "choices": [{"index": 0, "message": {"role": "assistant", "content": "High at 6."}}]}
    headers: *json
    status: {code: 200, message: OK}
version: 1
