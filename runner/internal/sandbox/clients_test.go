//go:build unix

package sandbox

import (
	"slices"
	"strings"
	"testing"
)

// Each client prints the body of every URL that it is given.
var clients = []struct {
	name         string
	needs, argv  []string
	ignoresProxy bool
}{
	{"curl", []string{"curl", "--version"}, []string{"curl", "-sS", "-w", `\n`}, false},
	{"urllib", python("import ssl"), python(`import sys, urllib.request as u
for url in sys.argv[1:]: print(u.urlopen(url).read().decode())`), false},
	{"requests", python("import requests"), python(`import sys, requests
for url in sys.argv[1:]: print(requests.get(url).text)`), false},
	{"httpx", python("import httpx"), python(`import sys, httpx
with httpx.Client(timeout=60) as client:
    for url in sys.argv[1:]: print(client.get(url).text)`), false},
	{"aiohttp", python("import aiohttp"), python(`import asyncio, sys, aiohttp
async def main():
    async with aiohttp.ClientSession() as session:
        for url in sys.argv[1:]: print(await (await session.get(url)).text())
asyncio.run(main())`), true},
	{"fetch", node("fetch"), node(`(async () => {
for (const url of process.argv.slice(1)) console.log(await (await fetch(url)).text()) })()`), true},
	{"axios", node("require('axios')"), node(`(async () => {
for (const url of process.argv.slice(1)) console.log((await require('axios').get(url)).data) })()`), false},
}

func python(program string) []string { return []string{"python3", "-c", program} }
func node(program string) []string   { return []string{"node", "-e", program} }

func TestRealClientsAreCaptured(t *testing.T) {
	t.Parallel()
	for _, client := range clients {
		t.Run(client.name, func(t *testing.T) {
			needProgram(t, client.needs...)
			eachMode(t, func(t *testing.T, k *take) {
				host := newService(t, web)
				urls := []string{"http://shop.test/a", "https://shop.test/b", "https://shop.test:8443/c", "https://127.0.0.1:8443/d", "http://" + host.address + "/e"}
				if client.ignoresProxy && !k.Seal {
					urls = nil
				}
				addGateway := []string{"sh", "-c", `exec "$@" "$GATEWAY/f"`, "sh"}
				k.run(slices.Concat(addGateway, client.argv, urls), append(urls, "gateway /f")...)
				k.wantEvents()
				equal(t, "hits on the host's service", host.hits.Load(), 0)
			})
		})
	}
}

func TestNodeThatDistrustsTheCAIsNamed(t *testing.T) {
	t.Parallel()
	needProgram(t, node("fetch")...)
	k := newTake(t, true)
	k.run(append([]string{"env", "-u", nodeVariable}, node(`fetch("https://shop.test/").catch(() => console.log("failed"))`)...), "failed")
	if len(k.events) != 1 || k.events[0].Host != "shop.test" || k.events[0].Live || !strings.Contains(k.events[0].Why, "trust") {
		t.Errorf("events: %+v", k.events)
	}
}
