import { receiver } from "./receiver.ts";

export const NO = { match: false, item: 0, quote: "", summary: "", date: "", confidence: 0.9 };

/** A verdict that it has happened. It is valid only if the quote is in the collected text. */
export function yes(quote, fields = {}) {
  return { match: true, item: 0, quote, summary: quote, date: "", confidence: 0.9, ...fields };
}

/** A step that answers with this status. A body that is not a string is sent as JSON. */
export function status(code, body = "", headers = {}) {
  return (_call, response) => {
    response.writeHead(code, headers).end(typeof body === "string" ? body : JSON.stringify(body));
  };
}

/** A step that never answers. */
export function hang() {}

/**
 * An OpenAI-compatible endpoint on loopback. Each chat call takes the next step of `script`, and the last one repeats.
 * A step is a verdict, a string (the reply's content), or a function of the call and the response, which returns
 * another step or answers by itself. `embedding` is one such step, with a vector in place of a verdict.
 */
export async function scriptedModel(...script) {
  const server = await receiver((response, post) => {
    const isChat = "messages" in post.body;
    if (response.req.url !== (isChat ? "/v1/chat/completions" : "/v1/embeddings")) return response.writeHead(404).end();
    const call = {
      key: post.headers.authorization?.replace("Bearer ", ""),
      body: post.body,
      text: isChat ? post.body.messages.map(({ content }) => content).join("\n") : post.body.input,
    };
    (isChat ? self.chats : self.embeds).push(call);
    let step = isChat ? nextStep() : self.embedding;
    while (typeof step === "function") step = step(call, response);
    if (step === undefined) return;
    const message = { role: "assistant", content: typeof step === "string" ? step : JSON.stringify(step) };
    const body = isChat ? { choices: [{ index: 0, message, finish_reason: "stop" }] } : { data: [{ embedding: step }] };
    status(200, body, { "Content-Type": "application/json" })(call, response);
  });
  const nextStep = () => (self.script.length > 1 ? self.script.shift() : (self.script[0] ?? NO));
  const self = {
    script,
    embedding: ({ text }) => countWords(text),
    /** The calls so far, each as `{ key, body, text }`. */
    chats: [],
    embeds: [],
    /** Resolves once there have been that many calls, of both kinds. */
    called: (count) => server.received(count),
    /** For `models.primary`, `models.secondOpinion` or `models.embeddings`. */
    config: { baseUrl: new URL("/v1", server.url).href, model: "scripted" },
  };
  return self;
}

/** Texts of the same words, in any order, get the same vector. */
function countWords(text) {
  const vector = new Array(256).fill(0);
  for (const word of text.toLowerCase().split(/\W+/).filter(Boolean)) {
    vector[[...word].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 65_521, 0) % vector.length]++;
  }
  return vector;
}
