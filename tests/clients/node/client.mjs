// Puts the common tour to the URL in the first argument with node-redis, and prints the replies.
import { createClient } from "redis";

const client = await createClient({ url: process.argv[2] }).connect();
const check = ["QUOTA.CHECK", "node"];
const replies = [
  await client.sendCommand([...check, "reads", "1"]),
  await client.get("node").catch((error) => error.message),
  ...(await client.multi().addCommand(check).execAsPipeline()),
  ...(await client.multi().addCommand(check).exec()),
];
await client.quit();
console.log(JSON.stringify(replies));
