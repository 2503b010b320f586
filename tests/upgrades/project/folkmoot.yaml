version: 1
models:
  default: {url: "${env:MODEL_URL}", name: scripted}
memory: {embeddings: none}
groups: {leads: [lead]}
resources: {press: 1}
agents:
  clerk: {run: "staff:clerk", owner: one}
  rival: {run: "staff:rival", owner: two}
flows:
  plain:
    steps: [{id: bid, ask: square}, {id: vote, vote: square}]
    return: ["${steps.bid}", "${steps.vote.winner}"]
  approval:
    steps: [{ask: clerk.square}, {id: said, approve: leads}]
    return: "${steps.said.by}"
  event:
    steps: {wait: {event: com.example.paid, key: "${input}"}, timeout: 7d}
  timer:
    steps: [{wait: 2m}, {ask: clerk.square}]
  skill:
    budget: {tokens: 5000}
    steps: {ask: write}
  payment:
    steps: {ask: pay}
  vote:
    steps: {id: vote, vote: ponder, timeout: 1h}
    return: ["${steps.vote.winner}", "${steps.vote.support}"]
  branches:
    steps: {parallel: {ask: rival.ponder}, over: [0, 1, 2]}
  review:
    steps: {review: clerk.square, critic: criticise}
  lease:
    steps: {hold: press, lease: 1h, steps: {ask: rival.ponder}}
triggers:
  - {event: com.example.paid, wake: "${event.data.order}"}
