// An OpenID Connect provider on the loopback. Its sign-in page asks only who the person is.

import { createServer } from "node:http";

const { library, port, client, people } = JSON.parse(process.argv[2]);
const { default: Provider } = await import(library);
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [client],
  claims: { email: ["email", "email_verified"], profile: ["preferred_username"] },
  features: { devInteractions: { enabled: false } },
  pkce: { required: () => true },
  findAccount: (_context, sub) => ({ accountId: sub, claims: () => ({ sub, ...people[sub] }) }),
});

async function interact(request, response) {
  const accountId = new URL(request.url, provider.issuer).searchParams.get("person");
  if (!accountId) {
    response.setHeader("Content-Type", "text/html");
    return response.end("<form><label>Person <input name=person></label><button>Go on</button></form>");
  }
  const grant = new provider.Grant({ accountId, clientId: client.client_id });
  grant.addOIDCScope("openid email profile");
  const consent = { grantId: await grant.save() };
  return provider.interactionFinished(request, response, { login: { accountId }, consent });
}

const protocol = provider.callback();
createServer((request, response) =>
  (request.url.startsWith("/interaction/") ? interact : protocol)(request, response),
).listen(port, "127.0.0.1");
