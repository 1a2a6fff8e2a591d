"""Usage: http_client.py LIBRARY METHOD URL BODY. Prints the response."""

import asyncio
import socket
import sys
import urllib.parse

library, method, url, body = sys.argv[1:]
headers = {"Content-Type": "application/json"}

if url.startswith("telnet://"):
    address = urllib.parse.urlsplit(url)
    with socket.create_connection((address.hostname, address.port or 0)) as connection:
        connection.sendall(b"\0\1")
        connection.recv(16)
elif library == "requests":
    import requests

    print(requests.request(method, url, data=body, headers=headers).text)
elif library == "httpx":
    import httpx

    print(httpx.request(method, url, content=body, headers=headers, timeout=60).text)
else:
    import aiohttp

    async def main() -> None:
        async with aiohttp.request(method, url, data=body, headers=headers) as response:
            print(await response.text())

    asyncio.run(main())
