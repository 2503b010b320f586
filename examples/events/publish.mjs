// Publishes a ticket, and prints what came of it: node publish.mjs ID TEXT
const { URL: gateway, TOKEN: token } = process.env;
const [id, body] = process.argv.slice(2);

// Sending an event again is safe, so a lost answer or a full queue is simply retried.
async function call(path, options = {}) {
  const headers = { ...options.headers, authorization: `Bearer ${token}` };
  for (let tries = 1; ; tries++) {
    const answer = await fetch(gateway + path, { ...options, headers }).catch((error) => error);
    if (answer.ok) return answer.json();
    const passing = answer instanceof Error || [429, 503].includes(answer.status);
    if (!passing || tries === 10) throw answer instanceof Error ? answer : Error(await answer.text());
    await new Promise((wake) => setTimeout(wake, 1000));
  }
}

const event = { specversion: "1.0", type: "com.example.ticket.created", source: "/helpdesk", id };
const { tasks } = await call("/v1/events", {
  method: "POST",
  headers: { "content-type": "application/cloudevents+json" },
  body: JSON.stringify({ ...event, data: { body } }),
});
const { output } = await call(`/v1/tasks/${encodeURIComponent(tasks[0])}?wait=30`);
console.log(JSON.stringify(output));
