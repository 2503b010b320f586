const http = require("node:http");

const skills = {
  "/quote": ({ sku, count }) =>
    sku === "unobtainium"
      ? [422, { code: "sold_out", message: `there is no ${sku}` }]
      : [200, { cents: 250 * count }],
};

const server = http.createServer(async (request, response) => {
  const chunks = [];
  for await (const chunk of request) chunks.push(chunk);
  const skill = skills[request.url];
  const [status, answer] = skill ? skill(JSON.parse(Buffer.concat(chunks))) : [404, {}];
  response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(answer));
});
server.listen(process.env.PORT ?? 9000, "127.0.0.1", () => console.log(server.address().port));
