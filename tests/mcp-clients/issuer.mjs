// A real authorization server on loopback, which prints its URL. Whoever visits it is signed in as `clerk-7`.
// `/twin` is another issuer with the same key, and a POST to `/rotate` replaces the key.

import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createRequire } from "node:module";

const { default: Provider } = await import(createRequire(`${process.env.CONFORMANCE_HOME}/`).resolve("oidc-provider"));
const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const url = `http://127.0.0.1:${server.address().port}`;

function providers() {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const keys = [{ ...privateKey.export({ format: "jwk" }), kid: randomUUID() }];
  const settings = {
    jwks: { keys },
    cookies: { keys: ["for tests"] },
    scopes: ["openid", "offline_access", "tools", "stale"],
    clients: [
      { client_id: "robot", client_secret: "s", grant_types: ["client_credentials"], response_types: [], redirect_uris: [] },
    ],
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      clientCredentials: { enabled: true },
      resourceIndicators: { getResourceServerInfo: () => ({ scope: "tools stale", accessTokenFormat: "jwt" }) },
    },
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    extraTokenClaims: () => ({ roles: ["accounts"] }),
    formats: {
      customizers: {
        jwt: (_, token, { payload }) => {
          if (token.scope?.includes("stale")) payload.exp = payload.iat - 60;
        },
      },
    },
  };
  return [new Provider(url, settings), new Provider(`${url}/twin`, settings)];
}

let [provider, twin] = providers();

async function signIn(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId: "clerk-7", clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  grant.addResourceScope(params.resource, params.scope);
  const result = { login: { accountId: "clerk-7" }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}

server.on("request", (request, response) => {
  if (request.url.startsWith("/interaction/")) return signIn(request, response);
  if (request.url === "/rotate") {
    [provider, twin] = providers();
    return response.end();
  }
  if (!request.url.startsWith("/twin/")) return provider.callback()(request, response);
  request.url = request.url.slice("/twin".length);
  return twin.callback()(request, response);
});
console.log(url);
