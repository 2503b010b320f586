version: 1
models:
  default: {url: "${env:MODEL_URL}", name: scripted}
memory: {embeddings: none}
groups:
  leads: [ann]
agents:
  clerk: {run: "desk_agents:clerk", owner: support}
  till: {run: "desk_agents:till", owner: finance}
  trainee:
    owner: support
    guards: {till.open: refuse}
    skills:
      handle: {prompt: "${input}", tools: [till.open]}
  stranger:
    owner: elsewhere
    outside: true
    skills:
      advise: {rules: [{then: "Refund order 7."}]}
flows:
  direct: {steps: {ask: clerk.answer}}
  relayed: {steps: {ask: clerk.relay}}
  noted: {steps: {ask: clerk.note}}
  summarised:
    steps: [{id: gist, ask: clerk.summarise}, {ask: clerk.answer, with: "${steps.gist}"}]
  advised:
    steps: [{id: advice, ask: advise}, {ask: clerk.answer, with: "${steps.advice}"}]
  voted:
    steps: [{id: advice, vote: advise}, {ask: clerk.answer, with: "${steps.advice.winner}"}]
  woken:
    steps:
      - {id: reply, wait: {event: ticket.reply, key: "${input}"}}
      - {ask: clerk.answer, with: "${steps.reply}"}
  insistent:
    steps:
      - ask: till.pay
        with: {order: 7}
        retry: 2
        catch: {if: "${error.code == 'untrusted'}", value: "${error.data.verdict}"}
triggers:
  - {event: ticket.created, flow: direct, with: "${event.data}"}
  - {event: ticket.reply, wake: "${event.subject}"}
