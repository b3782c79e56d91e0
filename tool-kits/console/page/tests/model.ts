// A scripted model on loopback, which speaks Chat Completions.

import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

/** Each string is streamed as one piece, and a promise holds the stream up. */
type Piece = string | Promise<unknown> | { call: string; with: object | string } | { status: number };
/** It is given the text of every message so far. */
type Turn = (messages: string[]) => Piece[];

export class Model {
  readonly turns: Turn[] = [];
  private calls = 0;
  private readonly server = createServer(async (request, response) => {
    const { messages } = JSON.parse(await text(request)) as { messages: { content: unknown }[] };
    const texts = messages.map(({ content }) => (typeof content === "string" ? content : JSON.stringify(content)));
    await this.answer(this.turns.shift()?.(texts) ?? [{ status: 400 }], response);
  });

  async start(): Promise<string> {
    if (!this.server.listening) await once(this.server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}/v1`;
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }

  private async answer(pieces: Piece[], response: ServerResponse): Promise<void> {
    const send = (delta: object, finish_reason: string | null = null) =>
      response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
    response.setHeader("content-type", "text/event-stream");
    let index = 0;
    for (const piece of pieces) {
      if (typeof piece === "string") send({ content: piece });
      else if (piece instanceof Promise) await piece;
      else if ("status" in piece)
        return void response.writeHead(piece.status).end('{"error":{"message":"The model is unwell."}}');
      else {
        const called = {
          name: piece.call,
          arguments: typeof piece.with === "string" ? piece.with : JSON.stringify(piece.with),
        };
        send({ tool_calls: [{ index: index++, id: `call_${this.calls++}`, type: "function", function: called }] });
      }
    }
    send({}, index ? "tool_calls" : "stop");
    response.end("data: [DONE]\n\n");
  }
}
