// Usage: http-client.cjs LIBRARY METHOD URL BODY. Prints the response.

const [library, method, url, body] = process.argv.slice(2);
const headers = { "Content-Type": "application/json" };

if (url.startsWith("telnet://")) {
  const { hostname, port } = new URL(url);
  require("node:net").connect(Number(port), hostname).resume().end("\0\x01");
} else if (library === "fetch") {
  fetch(url, { method, headers, body: body || undefined }).then(async (response) => console.log(await response.text()));
} else {
  require("axios")
    .request({ method, url, headers, data: body || undefined, responseType: "text" })
    .then((response) => console.log(response.data));
}
