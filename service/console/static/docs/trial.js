// Sending a request from the docs.

import { queryText } from "../core/addresses.js";
import { authorization } from "../core/api.js";

const SHOWN_CHARACTERS = 20_000;
const SHOWN_MS = 10_000;

/** The address, relative to the service, that the form's values make. */
function addressOf({ path, parameters = [] }, values) {
  const filled = path.slice(1).replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(values[name]));
  const query = parameters.filter((each) => each.in === "query").map(({ name }) => [name, values[name]]);
  return filled + queryText(Object.fromEntries(query));
}

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function curlCommand(operation, values) {
  const token = authorization().Authorization && '-H "Authorization: Bearer $TOKEN"';
  const address = new URL(addressOf(operation, values), location.href).href;
  return [`curl -X ${operation.method}`, token, quoted(address), values.body && `--data-raw ${quoted(values.body)}`]
    .filter(Boolean)
    .join(" ");
}

function tidy(text) {
  try {
    return JSON.stringify(JSON.parse(text), null, 2);
  } catch {
    return text;
  }
}

/** `show({status, text})` is called as the answer arrives. A long or endless one is cut off. */
export async function tryOut(operation, values, show) {
  const headers = { ...authorization(), ...(values.body && { "Content-Type": "application/json" }) };
  let [status, text] = [0, ""];
  try {
    const options = {
      method: operation.method,
      headers,
      body: values.body || undefined,
      signal: AbortSignal.timeout(SHOWN_MS),
    };
    const answer = await fetch(addressOf(operation, values), options);
    status = answer.status;
    const reader = answer.body?.pipeThrough(new TextDecoderStream()).getReader();
    for (let piece; (piece = await reader?.read()) && !piece.done;) {
      text += piece.value;
      show({ status, text: text.slice(0, SHOWN_CHARACTERS) });
      if (text.length > 50 * SHOWN_CHARACTERS) await reader.cancel();
    }
    text = tidy(text);
  } catch (error) {
    text +=
      error.name === "TimeoutError" ? `\n(Stopped after ${SHOWN_MS / 1000} seconds.)` : "The service does not answer.";
  }
  show({ status, text: text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}\n(Cut off here.)` : text });
}
