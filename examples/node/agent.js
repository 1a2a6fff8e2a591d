// A meeting-room booker on Anthropic's SDK. It reads one request from standard input, and knows nothing of Retake.
import { readFileSync } from "node:fs";
import Anthropic from "@anthropic-ai/sdk";
import { betaZodTool } from "@anthropic-ai/sdk/helpers/beta/zod";
import { z } from "zod";

const rooms = [
  { room: "Attic", seats: 4 },
  { room: "Garden", seats: 12 },
];

const listRooms = betaZodTool({
  name: "list_rooms",
  description: "List the rooms that are free at a time of day.",
  inputSchema: z.object({ time: z.string() }),
  run: () => JSON.stringify(rooms),
});

const bookRoom = betaZodTool({
  name: "book_room",
  description: "Book a room for an hour.",
  inputSchema: z.object({ room: z.string(), time: z.string() }),
  run: ({ room, time }) => `${room} is booked at ${time}.`,
});

const reply = await new Anthropic().beta.messages.toolRunner({
  model: process.env.ROOMS_MODEL ?? "scripted-stand-in",
  max_tokens: 1024,
  system: readFileSync("prompt.md", "utf8"),
  messages: [{ role: "user", content: readFileSync(0, "utf8").trim() }],
  tools: [listRooms, bookRoom],
});
console.log(reply.content.map((block) => (block.type === "text" ? block.text : "")).join(""));
